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
    budget = forms.IntegerField(
        label="Context budget (tokens)",
        help_text="For requests that give none. Rules arrive whatever the budget.",
    )
    words = Words(
        label="Small talk",
        help_text="A short write that has only these words is not stored.",
        widget=forms.Textarea({"rows": 3}),
    )
    reason = forms.CharField(label="Reason for the change", required=False, max_length=MAX_REASON)
    version = forms.IntegerField(widget=forms.HiddenInput)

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
