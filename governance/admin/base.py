"""The admin is one more thin caller: it reads models, and changes them only through the services."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from governance.actors import Actor
from governance.errors import UNCHANGED, Refusal
from governance.forms import add_refusal, untouched
from governance.models import Person


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, Person)
    return Actor.of(request.user)


class ReadOnlyAdmin(admin.ModelAdmin):
    actions = None
    show_full_result_count = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return redirect("audit")


class ServiceAdmin(ReadOnlyAdmin):
    """Subclasses call a service from `save_model`. Its refusal appears on the form, with the draft kept."""

    def may_edit(self, actor: Actor) -> bool:
        return actor.role == "admin"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.may_edit(actor_of(request))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_edit(actor_of(request))

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        # Without the transaction that Django puts around this: the judge runs outside of any.
        view = self._changeform_view  # type: ignore[attr-defined]
        try:
            return view(request, object_id, form_url, extra_context)
        except Refusal as refusal:
            request.META["openmemo.refusal"] = refusal
            return view(request, object_id, form_url, extra_context)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        base: Any = super().get_form(request, obj, change, **options)
        if "openmemo.refusal" not in request.META:
            return base

        class Refused(base):
            def clean(self) -> None:
                add_refusal(self, request.META["openmemo.refusal"])

        return Refused

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        try:
            return self._delete_view(request, object_id, extra_context)  # type: ignore[attr-defined]
        except Refusal as refusal:
            messages.error(request, refusal.in_words)
            return redirect(request.path.removesuffix("delete/") + "change/")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return super().formfield_for_dbfield(db_field, request, show_hidden_initial=True, **options)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        if change:
            form.instance.refresh_from_db(fields=[name for name in untouched(form) if name in form._meta.fields])
        if change and not form.has_changed():
            self.report(request, UNCHANGED, messages.INFO)
        return super().save_form(request, form, change)

    def report(self, request: HttpRequest, message: str, level: int = messages.SUCCESS) -> None:
        """Say this in place of Django's word that the change was made as asked."""
        request.META["openmemo.report"] = message, level

    def message_user(self, request: HttpRequest, message: Any, level: Any = messages.INFO, *_: Any, **__: Any) -> None:
        super().message_user(request, *request.META.get("openmemo.report", (message, level)))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        raise NotImplementedError

    # The services write the audit log. Django's own would keep a copy of each entry's text.
    def log_addition(self, *arguments: Any) -> Any: ...
    def log_change(self, *arguments: Any) -> Any: ...
    def log_deletions(self, *arguments: Any) -> Any: ...
