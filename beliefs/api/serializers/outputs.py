"""What replies hold, for the OpenAPI description."""

from typing import Any

from rest_framework import serializers as s

from beliefs.models import BeliefType
from beliefs.truth import STATES
from governance.api.fields import TagMap
from memory.api.serializers.outputs import texts


def _ids(**options: Any) -> s.ListField:
    return s.ListField(child=s.UUIDField(), **options)


class Standing(s.Serializer):
    truth_state = s.ChoiceField(STATES)
    confidence = s.FloatField()
    support = s.FloatField()
    attack = s.FloatField()


class Belief(Standing):
    id = s.UUIDField()
    belief_id = s.UUIDField(help_text="The same as `id`.")
    user_id = s.CharField(allow_null=True, help_text="The end user whom it is about.")
    claim = s.CharField()
    belief_type = s.ChoiceField(BeliefType.values)
    conflict = s.BooleanField(help_text="It is `both`, or it is true and has rivals.")
    rivals = _ids(help_text="Claims that cannot hold with it, and that have support.")
    evidence_count = s.IntegerField()
    status = s.CharField()
    visibility = s.CharField()
    owner = s.CharField()
    source_agent = s.CharField()
    tags = TagMap()
    labels = texts()
    tag_count = s.IntegerField()
    memory_tier = s.ChoiceField(["episodic", "semantic"], help_text="A consolidated belief is semantic.")
    version = s.IntegerField()
    created_at = s.DateTimeField()
    last_revised = s.DateTimeField()


class Answer(Belief):
    matched_claim = s.CharField(help_text="As it is stored. `id` is its id, even if `claim` denies it.")


class BeliefResult(Answer):
    outcome = s.ChoiceField(["created", "merged", "negated", "revised", "duplicate", "quarantined", "held"])
    evidence_ids = _ids()
    was_separated = s.BooleanField(help_text="A claim that looks alike was judged to differ.")
    review_id = s.UUIDField(required=False)
    review_url = s.CharField(required=False)
    message = s.CharField(required=False)
    warnings = texts(required=False)


class BeliefEvidence(s.Serializer):
    id = s.UUIDField()
    source_ref = s.CharField()
    content = s.CharField()
    polarity = s.ChoiceField(["supports", "attacks"])
    weight = s.FloatField()
    reliability = s.FloatField()
    strength = s.FloatField(help_text="After decay.")
    counts = s.BooleanField(help_text="False if it has ended, or its source has a stronger item on this side.")
    scope = s.CharField(allow_null=True)
    author = s.CharField()
    observed_at = s.DateTimeField()
    expires_at = s.DateTimeField(allow_null=True)
    cell_id = s.UUIDField(allow_null=True)
    premise_id = s.UUIDField(allow_null=True)
    retracted = s.DictField(allow_null=True, help_text="`by`, `at` and `reason`.")


class Explanation(Answer):
    match = s.ChoiceField(["exact", "same", "negation"], required=False)
    supporting = BeliefEvidence(many=True)
    attacking = BeliefEvidence(many=True)
    expired = BeliefEvidence(many=True, help_text="Expired or retracted.")
    cites = _ids()


class BeliefHit(Belief):
    similarity = s.FloatField()
    rank_score = s.FloatField()
    hops = s.IntegerField()
    via = s.CharField(allow_null=True)


class BeliefHits(s.Serializer):
    results = BeliefHit(many=True)
    degraded = s.BooleanField(help_text="The model is unavailable, so only words were matched.")
    warnings = texts(required=False)


class BeliefList(s.Serializer):
    beliefs = Belief(many=True)
    total = s.IntegerField()
    offset = s.IntegerField()
    limit = s.IntegerField()
    warnings = texts(required=False)


class BeliefsChanged(s.Serializer):
    outcome = s.CharField()
    results = Belief(many=True)
    warnings = s.ListField(child=s.CharField(), required=False)


class BeliefChange(s.Serializer):
    version = s.IntegerField()
    change = s.CharField()
    evidence_id = s.UUIDField(allow_null=True)
    actor = s.CharField()
    reason = s.CharField()
    created_at = s.DateTimeField()


class Consolidation(s.Serializer):
    semantic_beliefs_created = s.IntegerField()
    episodics_pruned = s.IntegerField(help_text="Always 0: what is cited stays.")
    clusters_found = s.IntegerField()
    beliefs = Belief(many=True)


class OpenedFrame(s.Serializer):
    frame_id = s.UUIDField()
    expires_at = s.DateTimeField()
    beliefs_loaded = s.IntegerField()
    conflicts = s.IntegerField()
    snapshots = Belief(many=True)


class FrameContext(s.Serializer):
    active_query = s.CharField()
    active_goal = s.CharField(allow_null=True)
    beliefs = Belief(many=True)
    conflicts = Belief(many=True)
    scratchpad = s.DictField()
    step_count = s.IntegerField()


class Committed(s.Serializer):
    frame_id = s.UUIDField()
    beliefs_created = s.IntegerField()
    beliefs_revised = s.IntegerField(help_text="A new belief that joined a stored one counts here.")
    results = BeliefResult(many=True)


class Supposed(Standing):
    belief_id = s.UUIDField()
    claim = s.CharField()
    actual = Standing()


class Sandbox(s.Serializer):
    sandbox_id = s.UUIDField()
    scenario_label = s.CharField()
    expires_at = s.DateTimeField()
    changes = Supposed(many=True)


class BeliefsHealth(s.Serializer):
    status = s.CharField()


class Tier(s.Serializer):
    belief_id = s.UUIDField()
    memory_tier = s.CharField()
    consolidated_from_count = s.IntegerField()
