from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Refusal, Stale
from governance.forms import Filters, Form, add_refusal
from governance.secret_detection import masked
from governance.views.base import form_status, open_to_members, posted
from memory.cells import edits, expectations
from memory.cells.diffs import compare_states
from memory.cells.outcomes import Outcome
from memory.forms import CellForm
from memory.rules import owners
from memory.safety.quarantine import quarantine_now
from memory.storage import reads
from memory.views.guards import offers_for


class VersionForm(Form):
    version = forms.IntegerField(min_value=1)
    to_version = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    reason = forms.CharField(required=False, max_length=MAX_REASON)


class ExceptionTo(Filters):
    overrides = forms.UUIDField()


def report_outcome(request: HttpRequest, outcome: Outcome) -> None:
    messages.add_message(request, messages.SUCCESS if outcome.is_as_asked else messages.WARNING, outcome.report)


def redirect_to_outcome(request: HttpRequest, outcome: Outcome) -> HttpResponse:
    assert outcome.cell
    report_outcome(request, outcome)
    if outcome.review_id:
        return redirect("review", outcome.review_id)
    if outcome.check and outcome.check.nearest:
        request.session[f"nearest {outcome.cell.id}"] = [str(finding.rule.id) for finding in outcome.check.nearest]
    return redirect(outcome.cell)


@open_to_members
def write(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    actor.require_proposer()
    cell = reads.get_cell(actor, id) if id else None
    form, refusal, theirs = CellForm(posted(request)), None, None
    as_rule: dict[str, Any] = {"mandatory": True, "collection": "rule"} if "rule" in request.GET else {}
    general = reads.get_cell(actor, wanted) if (wanted := ExceptionTo(request.GET).chosen.get("overrides")) else None
    as_rule |= {"tags": [f"project:{name}" for name in request.GET.getlist("project")]}
    if general:
        as_rule |= {"overrides": [str(general.id)], "tags": list(map(masked, general.tags))}
    form.start_from(cell, **as_rule, anchors=request.GET.getlist("anchor"))
    proposing = "propose" in request.POST or not (owners.may_change(actor, cell) if cell else actor.can_review)
    if form.is_valid():
        try:
            if (outcome := form.submit(actor, cell, proposing=proposing)).cell:
                for warning in expectations.warnings(actor, outcome, expectations.expected()):
                    messages.warning(request, warning)
                return redirect_to_outcome(request, outcome)
            form.add_error("content", outcome.message)
        except Refusal as error:
            refusal = error
            if cell and isinstance(error, Stale):
                seen = reads.all_versions().filter(cell=cell, number=form.cleaned_data["base"]).first()
                theirs = seen and compare_states(seen.as_cell().state, reads.get_cell(actor, cell.id).state)
                refusal = form.catch_up(cell)
            add_refusal(form, refusal)
    context = {"form": form, "cell": cell, "theirs": theirs, **offers_for(form, cell)}
    context |= {"general": general, "proposing": proposing or (refusal and refusal.code == "not_owner")}
    return render(request, "memory/write.html", context, status=form_status(request, refusal))


@require_POST
@open_to_members
def change_status(request: HttpRequest, actor: Actor, id: UUID, action: str) -> HttpResponse:
    form = VersionForm(request.POST)
    try:
        to_version = form.valid_data().pop("to_version")
        if action == "quarantine":
            review = quarantine_now(actor=actor, cell_id=id, **form.cleaned_data)
            messages.success(request, "Quarantined. No agent gets it now.")
            return redirect("cell", review.subject_id)
        if action == "delete" and "propose" in request.POST:
            asked = edits.propose_change(
                actor=actor, cell_id=id, changes={}, delete=True, reason=form.cleaned_data["reason"]
            )
            return redirect_to_outcome(request, asked)
        if action == "delete":
            return redirect_to_outcome(request, edits.delete_cell(actor=actor, cell_id=id, **form.cleaned_data))
        return redirect_to_outcome(
            request, edits.revert_cell(actor=actor, cell_id=id, to_version=to_version, **form.cleaned_data)
        )
    except Refusal as refusal:
        if refusal.status in (403, 404):
            raise
        messages.error(request, refusal.in_words)
        return redirect("cell", id)
