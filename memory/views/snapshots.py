from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance.actors import Actor
from governance.diffs import word_diff
from governance.errors import Conflict, Refusal
from governance.forms import Form, add_refusal
from governance.secret_detection import masked_json
from governance.text import canonical_json
from governance.views.base import dashboard, form_status, posted, report
from memory.cells.diffs import display_value
from memory.models import Snapshot
from memory.snapshots import services

LISTED = 200


class SnapshotForm(Form):
    label = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "Before the import"}))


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
            changed = any(not change.skipped for change in done.found)
            report(request, changed, f"Restored.{left} To undo that, restore this snapshot.", f"Nothing changed.{left}")
            return redirect(before)
        except Conflict as refusal:
            messages.error(request, refusal.message)
            return redirect("restore_snapshot", id)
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
