"""What requests may hold."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from governance.api.fields import (
    MAX_REASON,
    Choice,
    Flag,
    Fraction,
    Input,
    Instant,
    JSONInText,
    JSONObject,
    SessionInput,
    Strings,
    TagMap,
    Text,
    Whole,
)
from governance.api.pagination import PageQuery
from governance.api.schema import example
from governance.constitution import MAX_BUDGET
from governance.idempotency import Timing
from governance.models import Visibility
from memory.context.held import Held
from memory.domain.globs import MAX_GLOBS
from memory.domain.guards import MAX_GUARDS
from memory.domain.state import MAX_ANCHORS, MAX_CONTENT, MAX_OVERRIDES, PLACE, CellType, Priority, Status
from memory.storage.reads import TIERS
from openmemo.guards.form import ACTIONS, KINDS

MAX_BATCH = 500
MAX_RESULTS = 500
MAX_SOURCES = 50
MAX_CONTEXT_TEXT = 1_000_000
MAX_FILES = 2000
MAX_VERSION = 2**31 - 1
MAX_WAIT = 10**13
MARKS = {"type": "array", "items": {"type": "string"}}
GUARD = {
    "type": "object",
    "description": "One of command, path and tool, and an action.",
    "properties": {kind: {"type": "string"} for kind in KINDS} | {"action": {"type": "string", "enum": [*ACTIONS]}},
    "required": ["action"],
    "example": {"command": "terraform destroy", "action": "deny"},
}


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "object", "additionalProperties": {"type": "string"}}]})
class AnchorField(serializers.Field):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            data = {name: data[name] for name in PLACE if data.get(name)}
        parts = data.values() if isinstance(data, dict) else [data]
        if not (data and all(isinstance(part, str) and len(part) <= 2000 for part in parts)):
            raise serializers.ValidationError('Must be "path::symbol", or an object with repository, path and symbol.')
        return data


@extend_schema_field(GUARD)
class GuardField(serializers.Field):
    """The cell's state checks it."""

    def to_internal_value(self, data: Any) -> Any:
        return data


class WriteInput(SessionInput):
    reason = Text(default="", allow_blank=True, max_length=MAX_REASON, help_text="Why; kept in the history.")
    idempotency_key = Text(required=False, max_length=200, help_text="A retry with it gets the first outcome.")


class LateInput(SessionInput):
    waited = Whole(
        default=0, min_value=0, max_value=MAX_WAIT, help_text="Milliseconds that this write has waited to be sent."
    )
    stamp = Whole(
        required=False, min_value=1, max_value=2**63 - 1, help_text="The client's clock in microseconds, for order."
    )

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        given = super().to_internal_value(data)
        given["timing"] = Timing.of(given.pop("waited"), given.pop("stamp", None))
        return given


class CellChanges(WriteInput):
    content = Text(required=False, max_length=MAX_CONTENT)
    collection = Text(required=False)
    cell_type = Choice(CellType.values, required=False)
    scene = Text(required=False, allow_blank=True, allow_null=True)
    tags = TagMap(required=False)
    paths = Strings(child=Text(), required=False, max_length=MAX_GLOBS, help_text="Globs that trigger a rule.")
    anchors = Strings(
        child=AnchorField(),
        required=False,
        max_length=MAX_ANCHORS,
        help_text="The code that it is about, as it is now.",
    )
    guards = Strings(child=GuardField(), required=False, max_length=MAX_GUARDS, help_text="Calls that a rule stops.")
    overrides = Strings(
        child=serializers.UUIDField(),
        required=False,
        max_length=MAX_OVERRIDES,
        help_text="Asks that this rule be an exception to these. It is held until a person chooses `override`.",
    )
    owners = Strings(child=Text(), required=False, help_text="The people who alone, with admins, may change this rule.")
    visibility = Choice(Visibility.values, required=False)
    mandatory = Flag(required=False)
    protected = Flag(required=False)
    priority = Choice(Priority.values, required=False)
    confidence = Fraction(required=False)
    importance = Fraction(required=False)
    metadata = JSONObject(required=False)
    observed_at = Instant(required=False)
    expires_at = Instant(required=False, allow_null=True)


@example(content="The staging database is restored every Sunday.", scene="operations")
class NewCell(CellChanges, LateInput):
    content = Text(max_length=MAX_CONTENT)


@example(cells=[{"content": "The API listens on port 8080."}, {"content": "Logs are kept for 30 days."}])
class Batch(SessionInput):
    cells = Strings(child=serializers.JSONField(allow_null=True), max_length=MAX_BATCH)
    mark_retries = Flag(default=False, help_text="Add `retried` to each outcome that an earlier request had.")

    def check_storable(self, data: object) -> None:
        """Each cell is checked by itself, so that a bad one does not refuse the others."""
        assert isinstance(data, dict)
        super().check_storable({name: value for name, value in data.items() if name != "cells"})


@example(version=1, content="The staging database is restored every Monday.", reason="It moved.")
class CellEdit(CellChanges, LateInput):
    version = Whole(required=False, min_value=0, max_value=MAX_VERSION, help_text="The version that you read.")
    any_version = Flag(default=False, help_text="Instead of `version`: change whichever is current.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.pop("any_version") and "version" not in attrs:
            raise serializers.ValidationError({"version": "This field is required."})
        return attrs


@example(key="editor", content="The user's editor is Helix.")
class KeyedCell(CellChanges, LateInput):
    key = Text(max_length=2000, help_text="It is kept as `openmemo_key` in the metadata.")
    delete = Flag(default=False, help_text="Delete the cell with this key instead, if there is one.")


@example(reason="The port changed to 9090 last week.")
class Flagging(WriteInput):
    reason = Text(max_length=MAX_REASON, trim_whitespace=True, help_text="What is wrong with it.")


@example(content="Refunds above $350 need approval.", reason="Smaller ones are always approved.")
class Proposal(CellChanges):
    reason = Text(max_length=MAX_REASON)
    delete = Flag(default=False, help_text="Ask to delete the entry instead.")


class Deletion(WriteInput, LateInput):
    version = serializers.IntegerField(required=False, min_value=1, max_value=MAX_VERSION)


@example(version=2, to_version=1)
class Revert(WriteInput):
    version = Whole(min_value=0, max_value=MAX_VERSION, help_text="The version that you read.")
    to_version = Whole(min_value=1, max_value=MAX_VERSION)


class CellQuery(SessionInput, PageQuery):
    collection = Text(required=False)
    scene = Text(default="")
    status = Choice([*Status.values, "all"], default="active")
    mandatory = serializers.BooleanField(required=False)
    as_of = Instant(required=False)
    tag = Strings(child=Text(), default=list, help_text="dimension:value. Repeatable.")
    metadata = JSONInText(required=False, help_text="A JSON object. Only cells whose metadata contains it.")


class Wording(SessionInput):
    text = Text(default="", allow_blank=True, max_length=MAX_CONTEXT_TEXT, help_text="The task at hand.")
    files = Strings(child=Text(max_length=1000, allow_blank=True), default=list, max_length=MAX_FILES)


class Task(Wording):
    tags = TagMap(default=tuple)
    host = Text(default="", allow_blank=True, max_length=30, help_text="What builds the prompt, for the receipt.")


@extend_schema_field(
    {"type": "object", "properties": dict.fromkeys(Held._fields, MARKS), "additionalProperties": False}
)
class HeldField(serializers.Field):
    """Not lists of fields, which would take a millisecond for each hundred rules, before every tool call."""

    def to_internal_value(self, data: Any) -> Held:
        lists = list(data.values()) if isinstance(data, dict) and data.keys() <= set(Held._fields) else [None]
        if not all(isinstance(marks, list) and all(isinstance(mark, str) for mark in marks) for marks in lists):
            raise serializers.ValidationError('Must look like {"earlier": ["ID:VERSION"], "file": ["ID:VERSION"]}.')
        return Held(**{name: frozenset(marks) for name, marks in data.items()})


@example(text="Deploy the billing service", files=["infra/main.tf"])
class ContextInput(Task):
    query = Text(
        required=False, allow_blank=True, max_length=MAX_CONTEXT_TEXT, help_text="To recall by, if not `text`."
    )
    budget = Whole(required=False, min_value=0, max_value=MAX_BUDGET, help_text="In tokens. Rules ignore it.")
    beliefs = Flag(default=True, help_text="Whether to include relevant beliefs.")
    focused = Flag(default=False, help_text="Leave out memories that are loosely related, or about other files.")
    held = HeldField(
        required=False,
        help_text="What the prompt already holds, as ID:VERSION, from an `earlier` call or an instruction `file`. "
        "That is left out, of `rules_hash` too, and so is a memory that is merely new.",
    )
    prefer_scene = Text(default="", allow_blank=True, max_length=200, help_text="Rank this scene's cells higher.")


class Question(SessionInput):
    query = Text(max_length=MAX_CONTENT, trim_whitespace=True)
    scene = Text(default="", allow_blank=True, max_length=200, help_text="Only this scene.")
    tags = TagMap(default=tuple, help_text="Only cells with these: any value of a dimension, and all dimensions.")
    project = Text(default="", allow_blank=True, max_length=200, help_text="Leave out other projects' cells.")
    as_of = Instant(required=False, help_text="Answer from memory as it stood then.")


@example(query="When is the staging database restored?")
class RecallInput(Question):
    top_k = Whole(default=10, min_value=1, max_value=MAX_RESULTS)
    prefer_scene = Text(default="", allow_blank=True, max_length=200, help_text="Rank this scene's cells higher.")
    budget = Whole(required=False, min_value=0, max_value=MAX_BUDGET, help_text="In tokens, over all contents.")
    rerank = Flag(default=False, help_text="Let a cross-encoder reorder the best 30. Slower.")
    dormant = Flag(default=False, help_text="Search what has been forgotten too.")
    metadata = JSONObject(required=False, help_text="Only cells whose metadata contains this.")
    projects = Strings(child=Text(), default=list, max_length=100, help_text="Only these, as far as the key reaches.")
    tier = Choice(list(TIERS), required=False, help_text="Only core blocks, the conversation log, or documents.")


@example(query="staging database")
class ReconstructInput(Question):
    max_sources = Whole(default=10, min_value=1, max_value=MAX_SOURCES)


@example(a="The API listens on port 8080.", b="The API listens on port 9090.")
class Comparison(Input):
    a = Text(max_length=MAX_CONTENT)
    b = Text(max_length=MAX_CONTENT)

    def validate(self, attrs: dict[str, str]) -> dict[str, str]:
        if blank := {name: "May not be blank." for name in ("a", "b") if not attrs[name].strip()}:
            raise serializers.ValidationError(blank)
        return attrs
