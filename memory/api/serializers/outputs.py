"""What replies hold, for the OpenAPI description. `memory.presenters` builds them."""

from rest_framework import serializers as s

from governance.api.fields import JSONObject, TagMap
from governance.models import Visibility
from memory.api.serializers.inputs import GuardField
from memory.domain.state import CellType, Priority, Status


def texts(*, required: bool = True, help_text: str | None = None) -> s.ListField:
    return s.ListField(child=s.CharField(), required=required, help_text=help_text)


class Place(s.Serializer):
    repository = s.CharField()
    path = s.CharField()
    symbol = s.CharField(help_text="Empty for a whole file.")


class Staleness(Place):
    change = s.ChoiceField(["signature", "body", "moved", "vanished"], allow_null=True)
    remembered_signature = s.CharField(allow_null=True)
    signature = s.CharField(allow_null=True, help_text="Today's.")
    moved_to = Place(allow_null=True)
    active_pointer = s.CharField(allow_null=True)
    has_errors = s.BooleanField(help_text="The file does not parse, so this is from its last good reading.")
    checked_against = s.ChoiceField(["disk", "sync", "scan"])
    branch = s.CharField()
    checked_at = s.DateTimeField(allow_null=True)


class State(s.Serializer):
    content = s.CharField()
    collection = s.CharField()
    cell_type = s.ChoiceField(CellType.values)
    scene = s.CharField(allow_null=True)
    tags = TagMap()
    paths = texts()
    section = texts(help_text="The headings above it, if it came from an instruction file.")
    layout = s.DictField(allow_null=True, help_text="Its place in that file, from which clients build the outline.")
    visibility = s.ChoiceField(Visibility.values)
    status = s.ChoiceField(Status.values)
    mandatory = s.BooleanField()
    protected = s.BooleanField()
    priority = s.ChoiceField(Priority.values)
    confidence = s.FloatField()
    importance = s.FloatField()
    metadata = JSONObject()
    observed_at = s.DateTimeField()
    expires_at = s.DateTimeField(allow_null=True)
    superseded_by = s.UUIDField(allow_null=True)
    ended_at = s.DateTimeField(allow_null=True, help_text="It was true from `observed_at` until then.")
    user_id = s.CharField(allow_null=True, help_text="The end user whom it is about.")
    anchors = Place(many=True)
    guards = s.ListField(child=GuardField())
    overrides = s.ListField(child=s.UUIDField(), help_text="The rules that this is an exception to.")
    owners = texts(help_text="Its own. Without any, its projects' owners are.")
    version = s.IntegerField()
    created_at = s.DateTimeField()


class Cell(State):
    id = s.UUIDField()
    owner = s.CharField()
    owner_kind = s.CharField()
    stage = s.CharField()
    success_rate = s.FloatField(allow_null=True, help_text="Null until an outcome is reported.")
    content_hash = s.CharField()
    updated_at = s.DateTimeField()
    stale = s.BooleanField(allow_null=True, help_text="Its code has changed. Null if that was not looked at.")
    stale_note = s.CharField(required=False)
    scope_note = s.CharField(required=False, help_text="In a context: where it holds, if exceptions bear on that.")
    staleness = Staleness(many=True, required=False, help_text="For each anchor.")


class CellDetail(Cell):
    conflicts = s.ListField(child=s.UUIDField(), help_text="Cells that it is in open conflict with.")
    supersedes = s.ListField(child=s.UUIDField(), help_text="Cells that it replaced, or that were folded into it.")


class Version(State):
    change = s.CharField()
    actor = s.CharField()
    actor_kind = s.CharField()
    session_id = s.CharField(allow_null=True)
    reason = s.CharField()
    review_id = s.UUIDField(allow_null=True)
    hash = s.CharField()
    previous_hash = s.CharField(allow_null=True)


class Judgement(s.Serializer):
    verdict = s.ChoiceField(["conflict", "duplicate", "compatible"])
    score = s.FloatField(help_text="How sure the judge is of this verdict.")
    reasons = texts()
    judged = s.BooleanField(help_text="False if it could not read the texts' language.")
    marks = s.DictField(help_text="For `a` and `b`, the [start, end] of each clashing word.")


class Finding(Cell):
    verdict = s.CharField(allow_null=True)
    score = s.FloatField(required=False)
    reasons = texts()
    judged = s.BooleanField(required=False)
    marks = s.DictField(required=False)
    cause = s.CharField(allow_null=True, help_text="conflict, shared_tag or unjudged, if it causes the hold.")


class Result(s.Serializer):
    id = s.UUIDField(allow_null=True)
    outcome = s.ChoiceField(
        ["created", "held", "quarantined", "duplicate", "filtered", "updated", "unchanged", "deleted", "flagged"]
    )
    message = s.CharField(required=False)
    warnings = texts(required=False)
    review_id = s.UUIDField(required=False)
    review_status = s.CharField(required=False)
    review_url = s.CharField(required=False)
    conflicts = Finding(many=True, required=False)
    nearest = Finding(many=True, required=False)


class Outcome(Result):
    """The cell, unless it was filtered, and what came of the write."""

    def get_fields(self) -> dict[str, s.Field]:
        cell = Cell().get_fields()
        for field in cell.values():
            field.required = False
        return cell | super().get_fields()


class Written(s.Serializer):
    id = s.UUIDField(allow_null=True)
    outcome = s.CharField()


class Stats(s.Serializer):
    cells = s.IntegerField()
    rules = s.IntegerField()
    scenes = s.IntegerField()
    skills = s.IntegerField(help_text="Distinct skill tags.")
    collections = s.DictField(child=s.IntegerField())
    stages = s.DictField(child=s.IntegerField())
    unresolved_conflicts = s.IntegerField()
    open_reviews = s.IntegerField()


class Scenes(s.Serializer):
    scenes = texts()


class BatchResults(s.Serializer):
    results = s.ListField(child=s.DictField(), help_text="For each cell in order, an Outcome or an Error.")


class Citation(s.Serializer):
    document_id = s.UUIDField()
    document = s.CharField()
    heading = s.CharField(allow_null=True)
    page = s.IntegerField(allow_null=True)
    rows = s.ListField(child=s.IntegerField(), allow_null=True, help_text="The first and the last.")
    text = s.CharField()


class Hit(Cell):
    layer = s.ChoiceField(["essence", "structure", "source"], help_text="How much of the cell `content` holds.")
    score = s.FloatField(help_text="From 0 to 1.")
    why = texts()
    conflicts = s.ListField(child=s.UUIDField())
    project = s.CharField(allow_null=True)
    producer = s.CharField()
    citation = Citation(allow_null=True, help_text="For a part of a document.")


class Summary(s.Serializer):
    id = s.UUIDField()
    level = s.IntegerField(help_text="0 is a profile, 1 a category, and 2 an episode.")
    title = s.CharField()
    owner = s.CharField()
    user_id = s.CharField(allow_null=True)
    lines = s.ListField(child=s.DictField(), help_text="Each has its `text`, and its source's `cell_id` and `version`.")


class Context(s.Serializer):
    summaries = Summary(many=True)
    rules = Cell(many=True)
    memories = Hit(many=True)
    beliefs = s.ListField(child=s.DictField(), help_text="As `/beliefs/search` gives them.")
    block = s.CharField(help_text="Ready for a prompt.")
    entries = s.ListField(
        child=s.DictField(), required=False, help_text="With `held`: the `text` and `marks` of each memory in `block`."
    )
    rules_hash = s.CharField()
    revision = s.UUIDField(help_text="Of the whole rule book.")
    receipt_id = s.UUIDField(allow_null=True)
    tokens = s.IntegerField()
    over_budget = s.BooleanField()
    tags = TagMap()
    detected = TagMap(help_text="Those of `tags` that were found in the text and the files.")
    degraded = s.BooleanField()
    warnings = texts(required=False)


class Recalled(s.Serializer):
    results = Hit(many=True)
    degraded = s.BooleanField()
    denied_projects = texts(help_text="Those of `projects` that the key does not reach.")
    warnings = texts(required=False)


class Layers(s.Serializer):
    id = s.UUIDField()
    version = s.IntegerField()
    essence = s.CharField()
    structure = s.CharField()
    source = s.CharField()  # type: ignore[assignment]


class Event(s.Serializer):
    number = s.IntegerField(help_text="As the narrative cites it.")
    cell_id = s.UUIDField()
    version = s.IntegerField()
    at = s.DateTimeField()
    text = s.CharField()
    superseded = s.BooleanField()
    ended_at = s.DateTimeField(allow_null=True, help_text="It was true until then.")
    superseded_by = s.IntegerField(allow_null=True, help_text="The number of the event that took its place.")
    conflicts_with = s.ListField(child=s.IntegerField())


class Narrative(s.Serializer):
    query = s.CharField()
    narrative = s.CharField()
    sources = s.ListField(child=s.UUIDField())
    events = Event(many=True)
    confidence = s.FloatField()
    degraded = s.BooleanField()
    warnings = texts(required=False)
