"""Only a repository's settings can be changed here. Everything else comes from the parser."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from codeindex.forms import RepositoryForm
from codeindex.models import Checkout, File, Parse, Reference, Repository, Signature, Symbol, SymbolVersion
from governance.admin.base import ReadOnlyAdmin, ServiceAdmin, actor_of

admin.site.register([Checkout, Reference, Signature], ReadOnlyAdmin)


class RepositoryAdminForm(RepositoryForm, forms.ModelForm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.start_from(options.get("instance"))

    def _post_clean(self) -> None:
        """The instance is left alone: the service makes the change."""


@admin.register(Repository)
class RepositoryAdmin(ServiceAdmin):
    list_display = ("name", "project", "path", "branch", "is_active")
    fields = tuple(RepositoryForm.base_fields)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        if self.has_change_permission(request):
            options["form"] = RepositoryAdminForm
        return super().get_form(request, obj, change, **options)

    def save_model(self, request: HttpRequest, obj: Repository, form: RepositoryForm, change: bool) -> None:
        saved = form.submit(actor_of(request), obj if change else None)
        obj.pk, obj.name = saved.pk, saved.name

    def save_related(self, *arguments: Any, **options: Any) -> None: ...


@admin.register(File)
class FileAdmin(ReadOnlyAdmin):
    list_display = ("path", "checkout", "skipped", "error_line", "changed_at")
    list_select_related = ("checkout__repository", "checkout__holder")
    search_fields = ("path",)
    ordering = ("-changed_at",)


@admin.register(Parse)
class ParseAdmin(ReadOnlyAdmin):
    list_display = ("file_hash", "repository", "error_line", "created_at")
    exclude = ("source",)
    list_per_page = 25


@admin.register(Symbol)
class SymbolAdmin(ReadOnlyAdmin):
    list_display = ("name", "kind", "path", "repository", "version", "is_gone")
    list_filter = ("repository", "is_gone")
    search_fields = ("name", "path")
    ordering = ("name",)


@admin.register(SymbolVersion)
class SymbolVersionAdmin(ReadOnlyAdmin):
    list_display = ("symbol", "number", "change", "actor", "created_at")
    ordering = ("-created_at",)
