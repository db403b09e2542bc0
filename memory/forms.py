"""The cell form, for the dashboard and the admin alike."""

import uuid
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django import forms

from governance.actors import Actor
from governance.api.fields import MAX_REASON
from governance.errors import Invalid, Stale
from governance.forms import Form, Lines, LongText, TagList, choices
from governance.secret_detection import masked, masked_json, unmasked_json
from governance.text import whole_number
from memory.cells import edits
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.domain.guards import clean_guards
from memory.domain.state import FIELDS, MAX_CONTENT, CellState, CellType, Priority, place_of
from memory.models import Cell, Collection
from memory.storage.reads import all_versions
from openmemo.guards.form import EXAMPLE, Guard, as_line, from_line

MASKED = ("content", "metadata", "scene", "tags", "paths")


def collection_names() -> list[str]:
    return list(Collection.objects.values_list("name", flat=True))


def _fraction() -> forms.FloatField:
    return forms.FloatField(min_value=0, max_value=1, required=False, help_text="From 0 to 1.")


class GuardLines(Lines):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(as_line, value)) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> Any:
        return parsed_guards(super().clean(value))


class TickedGuards(forms.Field):
    widget = forms.CheckboxSelectMultiple

    def clean(self, value: Any) -> list[Guard]:
        return parsed_guards(value or ())


def parsed_guards(lines: Iterable[str]) -> list[Guard]:
    try:
        return list(clean_guards(map(from_line, lines)))
    except (ValueError, Invalid) as error:
        raise forms.ValidationError(error.fields["guards"] if isinstance(error, Invalid) else str(error)) from None


class CellForm(Form):
    content = LongText(label="Text", rows=5, max_length=MAX_CONTENT)
    mandatory = forms.BooleanField(
        label="Mandatory",
        required=False,
        help_text="A rule: it reaches every agent that it applies to, every time.",
    )
    protected = forms.BooleanField(required=False, help_text="Only people can change it, and they must say why.")
    tags = TagList(
        help_text="project, agent, prod, proj and init restrict where it applies. skill, domain, situation and "
        "person trigger it. With no tags, it applies everywhere."
    )
    paths = Lines(label="File triggers", help_text="For a rule: globs such as infra/**, one on each line.")
    guards = GuardLines(
        widget=forms.Textarea(
            {"rows": 2, "class": "growing", "placeholder": f"Such as {EXAMPLE}", "spellcheck": "false"}
        ),
        help_text="What this rule stops, one on each line: deny, ask or warn, then command, path or tool, and a "
        "pattern. Such as “ask command: git push --force|-f” or “deny path: gen/**”.",
    )
    add_guards = TickedGuards(required=False)
    owners = Lines(help_text="For a rule: the people who alone, with admins, may change it. One name on each line.")
    overrides = Lines(
        label="An exception to",
        help_text="Rules' ids, one on each line. It must be narrower than they are, and a person must grant it.",
    )
    anchors = Lines(
        label="Anchors in code",
        help_text="Such as src/auth.py::Session.refresh, one on each line. If that code changes, this is marked stale.",
    )
    collection = forms.ChoiceField(choices=lambda: choices(collection_names()))
    cell_type = forms.ChoiceField(
        label="Type", required=False, choices=choices(CellType.values, blank="as the collection implies")
    )
    priority = forms.ChoiceField(choices=choices(Priority.values))
    visibility = forms.ChoiceField(
        choices=choices(["shared", "restricted", "private"]), help_text="Restricted: to audience tags."
    )
    scene = forms.CharField(required=False)
    expires_at = forms.DateTimeField(
        label="Expires (UTC)",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )
    confidence = _fraction()
    importance = _fraction()
    metadata = forms.JSONField(required=False, widget=forms.Textarea({"rows": 2}), help_text="A JSON object.")
    reason = forms.CharField(required=False, max_length=MAX_REASON, help_text="Kept in the history.")
    # The version that the form was filled from, and the newest that its author has been told of.
    base = forms.IntegerField(required=False, widget=forms.HiddenInput, min_value=1, max_value=2**31 - 1)
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    submission = forms.CharField(required=False, widget=forms.HiddenInput, max_length=200)

    def start_from(self, cell: Cell | None, **suggested: Any) -> None:
        if not cell:
            blank = asdict(CellState("", visibility="shared", cell_type=""))
            self.initial = blank | suggested | {"submission": uuid.uuid4()}
            return
        base = whole_number(str(self.data.get("base", "")))
        earlier = all_versions().filter(cell=cell, number=base).first() if base else None
        state = (earlier.as_cell() if earlier else cell).state
        expires = state.expires_at and state.expires_at.replace(second=0, microsecond=0)
        self.initial = asdict(state) | {
            "anchors": list(map(place_of, state.anchors)),
            "expires_at": expires,
            "base": cell.version,
            "version": cell.version,
        }
        # Secrets are masked on screen, and put back when the form is saved.
        self.stored = asdict(state) | {"tags": list(state.tags), "paths": list(state.paths)}
        self.initial |= {name: masked_json(self.stored[name]) for name in MASKED}

    def clean_metadata(self) -> dict[str, Any]:
        metadata = self.cleaned_data["metadata"] or {}
        if not isinstance(metadata, dict):
            raise forms.ValidationError("Must be a JSON object, in braces.")
        return metadata

    @property
    def all_guards(self) -> list[Guard]:
        return [*self.cleaned_data.get("guards", ()), *self.cleaned_data.get("add_guards", ())]

    def given(self, names: Any) -> dict[str, Any]:
        may_be_empty = ("scene", "expires_at")
        values = {name: self.cleaned_data[name] for name in names if name in FIELDS}
        values |= {"guards": self.all_guards} if {"guards", "add_guards"} & {*names} else {}
        return {name: value for name, value in values.items() if value not in (None, "") or name in may_be_empty}

    def submit(self, actor: Actor, cell: Cell | None, *, proposing: bool = False) -> Outcome:
        data = self.cleaned_data
        if not cell:
            # A double click repeats the submission; a corrected form is a new one.
            key = f"{data['submission']} {CellState.hash_of(repr(data))}"[-200:] if data["submission"] else None
            return write_cell(actor=actor, draft=Draft(self.given(data), data["reason"], key))
        # Only what was touched, so that another person's change to other fields is not undone.
        changes, version = self.given(self.changed_data), data["version"] or 0
        for name in changes.keys() & MASKED:
            if name in ("tags", "paths"):
                originals = {masked(value): value for value in self.stored[name]}
                changes[name] = [originals.get(value, value) for value in changes[name]]
            else:
                changes[name] = unmasked_json(changes[name], self.stored[name])
        if proposing:
            return edits.propose_change(actor=actor, cell_id=cell.id, changes=changes, reason=data["reason"])
        return edits.edit_cell(actor=actor, cell_id=cell.id, version=version, changes=changes, reason=data["reason"])

    def catch_up(self, cell: Cell) -> Stale:
        """Keep the draft, say who got in first, and let the next submission through."""
        newest = all_versions().filter(cell=cell).latest("number")
        self.data = data = self.data.copy()  # type: ignore[attr-defined]
        data["version"] = str(newest.number)
        return Stale(
            f"{newest.actor} {newest.change} this entry while you were editing, so yours was not saved. "
            "Save again to apply your changes on top."
        )
