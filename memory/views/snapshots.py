"""Snapshots and erasure."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.diffs import word_diff
from governance.errors import Conflict, Refusal
from governance.forms import Form, LongText, add_refusal
from governance.secret_detection import masked_json
from governance.text import canonical_json
from governance.views.base import dashboard, form_status, posted
from memory.cells.diffs import display_value
from memory.models import Snapshot
from memory.safety.erasure import erase
from memory.snapshots import services
from memory.storage import reads

LISTED = 200


class SnapshotForm(Form):
    label = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "Before the import"}))


class ErasureForm(Form):
    extent = forms.ChoiceField(
        label="Erase",
        choices=[("text", "Only the text below; the entry stays"), ("all", "Everything; the entry is deleted")],
    )
    text = LongText(required=False, rows=2, help_text="As any version has it. Case does not matter.")
    reason = forms.CharField(max_length=MAX_REASON, help_text="Kept on the tombstone, with your name.")

    def clean(self) -> None:
        if (self.cleaned_data.get("extent") == "text") != bool(self.cleaned_data.get("text")):
            self.add_error("text", "Give the text to erase, or leave it empty and choose everything.")


@dashboard
def snapshots(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, refusal = SnapshotForm(posted(request)), None
    if form.is_valid():
        try:
            services.commit(actor=actor, **form.cleaned_data)
            messages.success(request, "The snapshot is taken.")
            return redirect("snapshots")
        except Refusal as error:
            add_refusal(form, refusal := error)
    context = {"form": form, "snapshots": Snapshot.objects.select_related("actor")[:LISTED]}
    return render(request, "memory/snapshots.html", context, status=form_status(request, refusal))


def _format_value(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(map(display_value, value))
    if isinstance(value, dict | list):
        return canonical_json(masked_json(value))
    return "" if value is None else display_value(value)


@dashboard
def snapshot(request: HttpRequest, actor: Actor, id: UUID, restoring: bool = False) -> HttpResponse:
    shown = services.find(actor, str(id))
    if restoring and request.method == "POST":
        try:
            before, done = services.restore(actor=actor, snapshot=shown, token=request.POST.get("token", ""))
            left = f" Left as they were: {done.counts['skipped']}." if "skipped" in done.counts else ""
            messages.success(request, f"Restored.{left} To undo that, restore this snapshot.")
            return redirect(before)
        except Conflict as refusal:
            messages.error(request, refusal.message)
    other = services.find(actor, to) if (to := request.GET.get("to")) and not restoring else None
    changes = services.preview(shown) if restoring else services.diff(shown, other)
    rows = [
        (change, [(name, word_diff(*map(_format_value, pair))) for name, pair in change.fields.items()])
        for change in changes.found[:LISTED]
    ]
    others = Snapshot.objects.exclude(pk=id)[:LISTED]
    context = {
        "snapshot": shown,
        "other": other,
        "others": others,
        "changes": changes,
        "rows": rows,
        "restoring": restoring,
    }
    return render(request, "memory/snapshot.html", context)


@dashboard
def erase_cell(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    actor.require_admin("erase text")
    form, refusal, erased = ErasureForm(posted(request)), None, None
    if form.is_valid():
        try:
            erased = erase(actor=actor, cell_id=id, text=form.cleaned_data["text"], reason=form.cleaned_data["reason"])
        except Refusal as error:
            add_refusal(form, refusal := error)
    context = {"form": form, "cell": reads.get_cell(actor, id), "done": erased}
    return render(request, "memory/erase.html", context, status=200 if erased else form_status(request, refusal))
