from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from beliefs import reads, retraction, writes
from beliefs.drafts import MAX_CONTENT, MAX_SOURCE, EvidenceDraft, Revision
from beliefs.models import Belief
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Invalid
from governance.forms import Form, LongText
from governance.views.base import dashboard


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
        if written.name == "quarantined":
            messages.warning(request, "This looks like a credential or like prompt injection, so it waits for review.")
        else:
            _report(request, actor, belief, "Added." if written.name == "revised" else "That was already there.")


class ReasonForm(Form):
    reason = forms.CharField(required=False, max_length=MAX_REASON)


def _reason_in(request: HttpRequest) -> str:
    if not (form := ReasonForm(request.POST)).is_valid():
        raise Invalid(reason=list(map(str, form.errors["reason"])))
    return form.cleaned_data["reason"]


def _report(request: HttpRequest, actor: Actor, belief: Belief, outcome: str) -> None:
    messages.success(request, f"{outcome} “{belief}” is now {reads.weigh(actor, [belief])[0].standing.state}.")


def back(request: HttpRequest, belief: Belief) -> HttpResponse:
    """Redirect to the review that this came from, or else to the belief."""
    place = request.POST.get("next", "")
    return redirect(place if place.startswith("/") and url_has_allowed_host_and_scheme(place, None) else belief)


@require_POST
@dashboard
def retract(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    belief, *_ = retraction.retract(actor=actor, evidence_id=id, reason=_reason_in(request))
    _report(request, actor, belief, "Retracted.")
    return back(request, belief)


@require_POST
@dashboard
def delete(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    belief = retraction.delete_belief(actor=actor, belief_id=id, reason=_reason_in(request))
    messages.success(request, "Deleted. Its history is kept.")
    return redirect(belief)
