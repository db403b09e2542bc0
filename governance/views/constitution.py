from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance import constitution
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Refusal
from governance.forms import Form, Lines, add_refusal
from governance.models import ConstitutionVersion
from governance.views.base import dashboard, form_status, posted

SECTIONS = [
    ("Conflicts", "", ["hold", "hold_shared_writes", "fold_duplicates", "supersede_weaker", "confidence_gap"]),
    ("Recall", "", ["budget fusion", "keyword_weight scene_context"]),
    (
        "Nudges",
        "Each adds at most this share to a score, from 0 to 0.5. A clear best match always stays in the first three.",
        ["type_nudge scene_nudge", "recency_nudge confidence_nudge", "order"],
    ),
    (
        "Beliefs",
        "The days in which evidence loses half its strength, by the type of its belief.",
        ["fact_half_life preference_half_life", "inference_half_life prediction_half_life"],
    ),
    ("Noise", "", ["words"]),
]


class Words(Lines):
    separator = " "

    def split(self, text: str) -> list[str]:
        return text.casefold().replace(",", " ").split()


class ConstitutionForm(Form):
    hold = forms.ChoiceField(
        label="Hold a person's rule when",
        choices=[
            ("conflict", "It contradicts a rule in force"),
            ("overlap", "It contradicts a rule in force, or shares any tag with one"),
        ],
        help_text="An agent's rule always waits for a person.",
    )
    hold_shared_writes = forms.BooleanField(label="Review whatever agents share with others", required=False)
    fold_duplicates = forms.BooleanField(label="Fold an agent's reworded duplicates into the original", required=False)
    supersede_weaker = forms.BooleanField(
        label="Let confidence settle clear contradictions among one agent's memories", required=False
    )
    confidence_gap = forms.FloatField(help_text="How much more confident the other must be, at least.")
    budget = forms.IntegerField(
        label="Context budget (tokens)",
        help_text="For requests that give none. Rules arrive whatever the budget.",
    )
    fusion = forms.ChoiceField(
        label="Combine keywords and meaning", choices=[("score", "By score"), ("rrf", "By rank (RRF)")]
    )
    keyword_weight = forms.FloatField(help_text="From 0 to 1. Meaning gets the rest.")
    scene_context = forms.FloatField(help_text="From 0 to 1: how far a match lifts its neighbours in a scene.")
    order = Words(label="Types, the most important first")
    type_nudge = forms.FloatField(label="Type")
    scene_nudge = forms.FloatField(label="Preferred scene")
    recency_nudge = forms.FloatField(label="Recency")
    confidence_nudge = forms.FloatField(label="Confidence")
    fact_half_life = forms.FloatField(label="Fact")
    preference_half_life = forms.FloatField(label="Preference")
    inference_half_life = forms.FloatField(label="Inference")
    prediction_half_life = forms.FloatField(label="Prediction")
    words = Words(
        label="Small talk",
        help_text="A short write that has only these words is not stored.",
        widget=forms.Textarea({"rows": 3}),
    )
    reason = forms.CharField(label="Reason for the change", required=False, max_length=MAX_REASON)
    version = forms.IntegerField(widget=forms.HiddenInput)

    def sections(self) -> list[dict[str, Any]]:
        """Each has rows of fields."""
        return [
            {"title": title, "hint": hint, "rows": [[self[name] for name in row.split()] for row in rows]}
            for title, hint, rows in SECTIONS
        ]

    def changes(self) -> dict[str, dict[str, Any]]:
        return {part: {name: self.cleaned_data[name] for name in keys} for part, keys in constitution.DEFAULTS.items()}


@dashboard
def edit(request: HttpRequest, actor: Actor) -> HttpResponse:
    now = constitution.current()
    initial = {name: value for part in now.policy.values() for name, value in part.items()} | {"version": now.number}
    form, refusal = ConstitutionForm(posted(request), initial=initial), None
    if form.is_valid():
        try:
            given = form.cleaned_data
            constitution.amend(actor=actor, changes=form.changes(), reason=given["reason"], version=given["version"])
            messages.success(request, "Saved. It applies from the next request.")
            return redirect("constitution")
        except Refusal as error:
            add_refusal(form, refusal := error)
    context = {"form": form, "versions": ConstitutionVersion.objects.select_related("actor", "payload")[:20]}
    return render(request, "governance/constitution.html", context, status=form_status(request, refusal))
