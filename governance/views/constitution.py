from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance import constitution
from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Refusal
from governance.forms import Form, Lines, add_refusal, choices
from governance.models import ConstitutionVersion
from governance.views.base import dashboard, form_status, posted, report

PARTS = constitution.SCHEMA["properties"]


class Words(Lines):
    separator = " "

    def split(self, text: str) -> list[str]:
        return text.casefold().replace(",", " ").split()


def _field_for(key: dict[str, Any]) -> forms.Field:
    """The limits are left to the schema."""
    options: dict[str, Any] = {"label": key["title"], "help_text": key["description"]}
    if "enum" in key:
        return forms.ChoiceField(choices=choices(key["enum"]), **options)
    if key["type"] == "boolean":
        return forms.BooleanField(required=False, **options)
    kinds: dict[str, Any] = {"array": Words, "integer": forms.IntegerField, "number": forms.FloatField}
    return kinds[key["type"]](**options)


class ConstitutionForm(Form):
    reason = forms.CharField(label="Reason for the change", required=False, max_length=MAX_REASON)
    query = forms.CharField(label="A query to try in the preview", required=False, max_length=1000)
    version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields |= {name: _field_for(key) for part in PARTS.values() for name, key in part["properties"].items()}

    def sections(self) -> list[dict[str, Any]]:
        """Each has rows of fields."""
        return [
            part | {"rows": [list(map(self.__getitem__, names[i : i + 2])) for i in range(0, len(names), 2)]}
            for part in PARTS.values()
            if (names := list(part["properties"]))
        ]

    def changes(self) -> dict[str, dict[str, Any]]:
        return {part: {name: self.cleaned_data[name] for name in keys} for part, keys in constitution.DEFAULTS.items()}


@dashboard
def edit(request: HttpRequest, actor: Actor) -> HttpResponse:
    now = constitution.current()
    initial = {name: value for part in now.policy.values() for name, value in part.items()} | {"version": now.number}
    form, refusal, preview = ConstitutionForm(posted(request), initial=initial), None, None
    if form.is_valid():
        given = form.cleaned_data
        try:
            if "preview" in request.POST:
                preview = constitution.preview(actor, form.changes(), given["query"])
            else:
                amended = constitution.amend(
                    actor=actor, changes=form.changes(), reason=given["reason"], version=given["version"]
                )
                changed = amended.number != given["version"]
                report(request, changed, "Saved. It applies from the next request.")
                return redirect("constitution")
        except Refusal as error:
            add_refusal(form, refusal := error)
    versions = [
        (version, constitution.differences(*map(constitution.numbered, (version.number - 1, version.number))))
        for version in ConstitutionVersion.objects.select_related("actor", "payload")[:20]
    ]
    context = {"form": form, "preview": preview, "versions": versions}
    status = 200 if preview else form_status(request, refusal)
    return render(request, "governance/constitution.html", context, status=status)
