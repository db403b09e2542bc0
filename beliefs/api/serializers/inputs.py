"""What requests may hold."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from beliefs.drafts import MAX_CLAIM, MAX_CONTENT, MAX_EVIDENCE, MAX_SOURCE, ClaimDraft, EvidenceDraft, Revision
from beliefs.models import BeliefType
from beliefs.search import POLICIES
from beliefs.truth import STATES
from beliefs.workspaces import MAX_TTL_SECONDS
from governance import tags
from governance.api.fields import (
    MAX_REASON,
    TAGS_SCHEMA,
    Choice,
    Fraction,
    Input,
    Instant,
    SessionInput,
    Strings,
    TagMap,
    Text,
    Whole,
)
from governance.api.schema import example
from governance.errors import Invalid
from governance.models import Visibility
from governance.text import clean_name
from memory.api.serializers.inputs import LateInput

MAX_IN_COMMIT = 50
EXAMPLE = {"source_ref": "ticket-88", "content": "They asked for the vegetarian menu.", "polarity": "supports"}


def _optional_text(most: int = 200, **options: Any) -> Text:
    return Text(default="", allow_blank=True, max_length=most, **options)


class Part(Input):
    """Nested in another. A misspelt `polarity` would turn evidence round, so unknown fields are refused here."""

    agent_id = user_id = None  # type: ignore[assignment]

    def check_storable(self, data: Any) -> None:
        if unknown := [name for name in data if name not in self.fields]:
            raise s.ValidationError({unknown[0][:80]: [f"Unknown. The fields are: {', '.join(self.fields)}."]})


class EvidenceInput(Part):
    source_ref = Text(max_length=MAX_SOURCE, trim_whitespace=True, help_text="One source counts once on each side.")
    content = _optional_text(MAX_CONTENT)
    polarity = Choice(["supports", "attacks"], default="supports")
    weight = Fraction(default=EvidenceDraft.weight)
    reliability = Fraction(default=EvidenceDraft.reliability)
    scope = _optional_text(trim_whitespace=True, help_text="Where it holds, such as staging.")
    observed_at = Instant(required=False)
    expires_at = Instant(required=False)
    cell_id = s.UUIDField(required=False, help_text="The cell that it came from.")
    premise_id = s.UUIDField(required=False, help_text="A belief that it is derived from, and stands or falls with.")

    def to_internal_value(self, data: Any) -> Any:
        return EvidenceDraft(**super().to_internal_value(data))


class EvidenceList(Strings):
    """A list, or just one."""

    def __init__(self, **options: Any) -> None:
        super().__init__(child=EvidenceInput(), max_length=MAX_EVIDENCE, **options)

    def to_internal_value(self, data: Any) -> list[Any]:
        return super().to_internal_value([data] if isinstance(data, dict) else data)


@extend_schema_field({"oneOf": [{"type": "array", "items": {"type": "string"}}, TAGS_SCHEMA]})
class TagsOrLabels(TagMap):
    """As a cell's tags; or a list, in which whatever names no dimension is a plain label."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list):
            return super().to_internal_value(data), []
        if len(data) > tags.MAX_VALUES or not all(isinstance(tag, str) for tag in data):
            raise s.ValidationError(f"Must be at most {tags.MAX_VALUES} strings.")
        governed = [tag for tag in data if ":" in tag and tag.partition(":")[0] in tags.DIMENSIONS]
        try:
            return tags.parse(governed), sorted({clean_name("tags", tag) for tag in data if tag not in governed})
        except Invalid as error:
            raise s.ValidationError(error.fields["tags"]) from error


class ClaimFields(Input):
    claim = Text(max_length=MAX_CLAIM, trim_whitespace=True)
    evidence = EvidenceList(default=list)
    belief_type = Choice(BeliefType.values, required=False, help_text="By default, inference.")
    tags = TagsOrLabels(required=False)
    visibility = Choice(Visibility.values, required=False)
    source_agent = _optional_text(help_text="A label, and never an identity.")


def claim_from(given: dict[str, Any]) -> ClaimDraft:
    """Build a draft, and take its fields out of `given`."""
    governed, labels = given.pop("tags", ((), ()))
    names = ("claim", "evidence", "belief_type", "visibility", "source_agent")
    return ClaimDraft(**{name: given.pop(name) for name in names if name in given}, tags=governed, labels=labels)


class Keyed(LateInput):
    idempotency_key = Text(required=False, max_length=200, help_text="A retry with it gets the first outcome.")


@example(claim="The user is vegetarian", belief_type="preference", evidence=[EXAMPLE])
class Believe(ClaimFields, Keyed):
    pass


class RevisionFields(Input):
    belief_id = s.UUIDField()
    evidence = EvidenceList(allow_empty=False)


def revision_from(given: dict[str, Any]) -> Revision:
    return Revision(given.pop("belief_id"), given.pop("evidence"))


class Revise(RevisionFields, Keyed):
    pass


class Reason(Keyed):
    reason = _optional_text(MAX_REASON)


class Retract(Reason):
    evidence_id = s.UUIDField()


class Moment(SessionInput):
    as_of = Instant(
        required=False, help_text="As it was recorded then. It sets the decay clock, and may be in the future."
    )


class Scoped(Moment):
    scope = _optional_text(help_text="Leave out evidence that has another scope.")


class InProject(Moment):
    project = _optional_text(help_text="Leave out other projects' beliefs.")


class Explain(Scoped, InProject):
    claim = Text(max_length=MAX_CLAIM, trim_whitespace=True)


@example(query="What can the user eat?")
class Question(InProject):
    query = Text(max_length=MAX_CLAIM, trim_whitespace=True)
    limit = s.IntegerField(default=10, min_value=1, max_value=200)


class Share(s.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if not 0 <= (value := super().to_internal_value(data)) <= 1:
            raise s.ValidationError("Must be a number from 0 to 1.")
        return value


class Search(Question):
    alpha = Share(default=0.7, help_text="The share of similarity in the score. Confidence has the rest.")
    conflict_policy = Choice(POLICIES, default="surface")


class Listing(InProject):
    truth_state = Text(required=False, help_text=f"One or more of {', '.join(STATES)}, with commas between.")
    belief_type = Choice(BeliefType.values, required=False)
    tag = Text(required=False, help_text="A label, or dimension:value.")
    min_confidence, max_confidence = Share(default=0), Share(default=1)
    limit = s.IntegerField(default=50, min_value=1, max_value=500)
    offset = s.IntegerField(default=0, min_value=0, max_value=2**31)

    def validate_truth_state(self, value: str) -> set[str]:
        if not (states := {state.strip() for state in value.split(",")}) <= set(STATES):
            raise s.ValidationError(f"Must be one or more of: {', '.join(STATES)}.")
        return states


@example(session_id="nightly")
class Nothing(SessionInput):
    pass


@example(query_id="What can the user eat?")
class OpenFrame(SessionInput):
    query_id = _optional_text(MAX_CLAIM, help_text="Beliefs are loaded by it, unless there is a `query`.")
    query = _optional_text(MAX_CLAIM)
    goal_id = Text(default=None, allow_null=True, allow_blank=True, max_length=MAX_CLAIM)
    preload_claims = Strings(child=Text(max_length=MAX_CLAIM), default=list, max_length=MAX_IN_COMMIT)
    project = _optional_text()
    top_k = Whole(default=20, min_value=0, max_value=200)
    ttl_seconds = Whole(default=300, min_value=1, max_value=MAX_TTL_SECONDS)


class Claim(SessionInput):
    claim = Text(max_length=MAX_CLAIM, trim_whitespace=True)


class Note(SessionInput):
    key = Text(max_length=200)
    value = s.JSONField(allow_null=True)


class NewBelief(ClaimFields, Part):
    agent_id = user_id = None


class FrameRevision(RevisionFields, Part):
    agent_id = user_id = None


class Commit(SessionInput):
    new_beliefs = Strings(child=NewBelief(), default=list, max_length=MAX_IN_COMMIT)
    revisions = Strings(child=FrameRevision(), default=list, max_length=MAX_IN_COMMIT)


@example(scenario_label="If the user eats fish")
class Fork(SessionInput):
    scenario_label = _optional_text()
    ttl_seconds = Whole(default=600, min_value=1, max_value=MAX_TTL_SECONDS)


class Assumption(Moment):
    belief_id = s.UUIDField()
    truth_state = Choice(STATES, default="false")


class Omission(Moment):
    evidence_id = s.UUIDField()
