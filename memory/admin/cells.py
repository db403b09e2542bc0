from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from governance.actors import Actor
from governance.admin.base import ServiceAdmin, actor_of
from governance.errors import Invalid, Stale
from governance.models import Review
from governance.secret_detection import masked
from memory.cells import collections_and_scenes, edits
from memory.cells.outcomes import Outcome
from memory.forms import MASKED, CellForm
from memory.models import Cell, Collection, Scene

FACTS = ["owner", "status", "content_hash", "reviews"]


class CellAdminForm(CellForm, forms.ModelForm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.start_from(options.get("instance"))

    def _post_clean(self) -> None:
        """The instance is left alone: the service makes the change."""


@admin.register(Cell)
class CellAdmin(ServiceAdmin):
    list_display = ("__str__", "collection", "owner", "status", "mandatory", "priority", "version")
    list_filter = ("status", "mandatory", "collection", "visibility")
    search_fields = ("content", "owner__name")
    ordering = ("-sequence",)

    def may_edit(self, actor: Actor) -> bool:
        return actor.can_review

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_edit(actor_of(request))

    def get_fields(self, request: HttpRequest, obj: Cell | None = None) -> Any:
        editable = self.has_change_permission(request)
        plain = [name for name in CellForm.base_fields if hasattr(Cell, name) and name not in MASKED]
        return [*(CellForm.base_fields if editable else ["text", "scene", "triggers", *plain]), *(FACTS if obj else [])]

    def text(self, cell: Cell) -> str:
        return masked(cell.content)

    @admin.display(description="Tags and paths")
    def triggers(self, cell: Cell) -> str:
        return ", ".join(map(masked, cell.tags + cell.paths))

    def get_readonly_fields(self, request: HttpRequest, obj: Cell | None = None) -> Any:
        return FACTS if obj else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        if self.has_change_permission(request):
            options["form"] = CellAdminForm
        return super().get_form(request, obj, change, **options)

    def reviews(self, cell: Cell) -> str:
        found = Review.objects.filter(subject_id=cell.id).select_related("actor").order_by("-created_at")
        links = ((review.get_absolute_url(), review, review.status) for review in found)
        return format_html_join("", '<div><a href="{}">{}</a> ({})</div>', links) or "None"

    def save_model(self, request: HttpRequest, obj: Cell, form: CellForm, change: bool) -> None:
        try:
            outcome = form.submit(actor_of(request), obj if change else None)
        except Stale as error:
            refusal = form.catch_up(obj)
            request.POST = form.data  # type: ignore[assignment]
            raise refusal from error
        if not outcome.cell:
            raise Invalid(content=outcome.message)
        obj.pk, obj.content = outcome.cell.pk, outcome.cell.content
        self._report_outcome(request, outcome)

    def _report_outcome(self, request: HttpRequest, outcome: Outcome) -> None:
        message = outcome.report
        if outcome.review_id:
            message = format_html(
                '{} <a href="{}">See the review</a>.', message, reverse("review", args=[outcome.review_id])
            )
        self.report(request, message, messages.SUCCESS if outcome.is_as_asked else messages.WARNING)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [f"{cell} (its history is kept)" for cell in objs], {"cells": len(objs)}, set(), []

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Django's confirmation posts to its own address, so that carries the version which it shows."""
        cell = self.get_object(request, object_id)
        if cell and request.method == "GET" and request.GET.get("version") != str(cell.version):
            return redirect(f"{request.path}?version={cell.version}")
        return super().delete_view(request, object_id, extra_context)

    def delete_model(self, request: HttpRequest, obj: Cell) -> None:
        if obj.protected:
            raise Invalid(reason="A protected entry needs a reason. Use “View on site” to delete it with one.")
        if request.GET.get("version") not in (None, str(obj.version)):
            raise Stale("Someone has changed this entry since you saw it, so it was not deleted.")
        self._report_outcome(request, edits.delete_cell(actor=actor_of(request), cell_id=obj.pk, version=obj.version))

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return redirect(self.get_object(request, object_id) or "cells")

    def view_on_site(self, obj: Cell) -> str:
        return obj.get_absolute_url()


@admin.register(Scene)
class SceneAdmin(ServiceAdmin):
    list_display = fields = ("scene", "owner", "description")
    readonly_fields = ("scene", "owner")
    search_fields = ("name", "owner__name")

    def scene(self, scene: Scene) -> str:
        return str(scene)  # Masked.

    def may_edit(self, actor: Actor) -> bool:
        return actor.can_review

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # A scene begins with its first cell.

    def save_model(self, request: HttpRequest, obj: Scene, form: Any, change: bool) -> None:
        collections_and_scenes.describe_scene(actor=actor_of(request), scene=obj, description=obj.description)


@admin.register(Collection)
class CollectionAdmin(ServiceAdmin):
    list_display = ("name", "description", "expects", "cipher_key")
    fields = ("name", "description", "expects")

    def get_readonly_fields(self, request: HttpRequest, obj: Collection | None = None) -> Any:
        return ["name"] if obj else []

    def save_model(self, request: HttpRequest, obj: Collection, form: Any, change: bool) -> None:
        collections_and_scenes.save_collection(
            actor=actor_of(request), name=obj.name, description=obj.description, expects=obj.expects
        )
