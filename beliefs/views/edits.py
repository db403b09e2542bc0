from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from beliefs import reads, retraction, writes
from beliefs.drafts import MAX_CLAIM, MAX_CONTENT, MAX_SOURCE, ClaimDraft, EvidenceDraft, Revision
from beliefs.models import Belief, BeliefType, Status
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Refusal
from governance.forms import Form, LongText, TagList, add_refusal, choices
from governance.views.base import dashboard, form_status, posted, report

WRITTEN = {
    "created": "Added.",
    "revised": "Added.",
    "merged": "That was believed already, so your evidence is added to it.",
    "negated": "That denies this belief, so your evidence counts against it.",
}


def _fraction(initial: float, help_text: str) -> forms.FloatField:
    return forms.FloatField(min_value=0, max_value=1, initial=initial, help_text=help_text)


class EvidenceForm(Form):
    polarity = forms.ChoiceField(label="It", choices={"supports": "Supports the claim", "attacks": "Attacks the claim"})
    content = LongText(label="What is known", rows=2, max_length=MAX_CONTENT)
    source_ref = forms.CharField(label="Source", max_length=MAX_SOURCE, help_text="A link, a document or a person.")
    weight = _fraction(EvidenceDraft.weight, "How much it says about the claim, from 0 to 1.")
    reliability = _fraction(EvidenceDraft.reliability, "How far the source can be trusted.")

    def add(self, request: HttpRequest, actor: Actor, belief: Belief) -> None:
        written = writes.revise(actor=actor, revision=Revision(belief.id, [EvidenceDraft(**self.cleaned_data)]))
        _report_written(request, actor, written)


class BeliefForm(EvidenceForm):
    claim = LongText(rows=2, max_length=MAX_CLAIM, help_text="One statement, which is true or false.")
    belief_type = forms.ChoiceField(label="Type", choices=choices(BeliefType.values), initial=BeliefType.FACT)
    tags = TagList(example="project:billing")
    visibility = forms.ChoiceField(choices=choices(["shared", "restricted", "private"]))
    polarity = None  # type: ignore[assignment]
    field_order = ["claim", "content", "source_ref"]

    def submit(self, actor: Actor) -> writes.Written:
        given = dict(self.cleaned_data)
        claim = {name: given.pop(name) for name in ("claim", "belief_type", "tags", "visibility")}
        return writes.believe(actor=actor, draft=ClaimDraft(**claim, evidence=[EvidenceDraft(**given)]))


class ReasonForm(Form):
    reason = forms.CharField(required=False, max_length=MAX_REASON)


def _reason_in(request: HttpRequest) -> str:
    return ReasonForm(request.POST).valid_data()["reason"]


def _standing_of(actor: Actor, belief: Belief) -> str:
    if belief.status != Status.ACTIVE:
        return f"The belief is {belief.status}, so no agent gets it."
    return f"“{belief}” is now {reads.weigh(actor, [belief])[0].standing.state}."


def _report_written(request: HttpRequest, actor: Actor, written: writes.Written) -> None:
    if written.name == "quarantined":
        messages.warning(request, "This looks like a credential or like prompt injection, so it waits for review.")
    else:
        standing = _standing_of(actor, reads.get_belief(actor, UUID(written.id)))
        report(request, written.name in WRITTEN, f"{WRITTEN.get(written.name)} {standing}", "That was already there.")
    for warning in written.warnings:
        messages.warning(request, warning)


@dashboard
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_writer()
    form, refusal = BeliefForm(posted(request)), None
    if form.is_valid():
        try:
            _report_written(request, actor, written := form.submit(actor))
            return redirect("belief", written.id)
        except Refusal as error:
            add_refusal(form, refusal := error)
    return render(request, "beliefs/new.html", {"form": form}, status=form_status(request, refusal))


def back(request: HttpRequest, belief: Belief) -> HttpResponse:
    """Redirect to the review that this came from, or else to the belief."""
    place = request.POST.get("next", "")
    return redirect(place if place.startswith("/") and url_has_allowed_host_and_scheme(place, None) else belief)


@require_POST
@dashboard
def retract(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    [belief, *_], changed = retraction.retract(actor=actor, evidence_id=id, reason=_reason_in(request))
    report(request, changed, f"Retracted. {_standing_of(actor, belief)}", "That evidence was retracted already.")
    return back(request, belief)


@require_POST
@dashboard
def delete(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    [belief], changed = retraction.delete_belief(actor=actor, belief_id=id, reason=_reason_in(request))
    report(request, changed, "Deleted. Its history is kept.", "This belief was deleted already.")
    return redirect(belief)
