"""The policy behind writing, ranking, holding and maintenance. It is read anew for each request."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.db import transaction

from governance import audit
from governance.actors import Actor
from governance.errors import Invalid, Stale
from governance.extensions import AFTER_AMENDMENT, AMENDMENT_PREVIEWS
from governance.locks import hold_lock
from governance.models import ConstitutionVersion, Payload
from governance.sql import fetch
from governance.text import printable
from openmemo.rules.tags import fold

DEFAULTS = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
SCHEMA = json.loads(Path(__file__).with_suffix(".schema.json").read_text(encoding="utf-8"))
MAX_BUDGET = SCHEMA["properties"]["recall"]["properties"]["budget"]["maximum"]
# jsonschema words these for programmers.
LIMITS = {
    "minimum": "Must be at least {}.",
    "exclusiveMinimum": "Must be more than {}.",
    "maximum": "Must be at most {}.",
    "exclusiveMaximum": "Must be less than {}.",
    "minItems": "Must list at least {}.",
    "maxItems": "May list at most {}.",
    "uniqueItems": "May list each only once.",
    "maxLength": "May have at most {} characters.",
}

Policy = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Noise:
    words: list[str]


@dataclass(frozen=True)
class Priority:
    order: list[str]


@dataclass(frozen=True)
class Recall:
    budget: int
    summary_share: float
    fusion: str
    keyword_weight: float
    scene_context: float
    type_nudge: float
    scene_nudge: float
    recency_nudge: float
    confidence_nudge: float
    importance_nudge: float


@dataclass(frozen=True)
class Conflicts:
    hold: str
    hold_shared_writes: bool
    supersede_weaker: bool
    confidence_gap: float
    fold_duplicates: bool
    follow_changes: bool
    second_approver: bool
    open_requests: int
    exception_minutes: int


@dataclass(frozen=True)
class Retention:
    """Times are in days."""

    conversation_half_life: float
    observation_half_life: float
    knowledge_half_life: float
    reinforcement: float
    forget_below: float
    expiry_notice: int
    rule_review: int
    receipts: int
    violations: int


@dataclass(frozen=True)
class Promotion:
    uses: int
    occurrences: int
    successes: int
    playbook_successes: int


@dataclass(frozen=True)
class Beliefs:
    """Half-lives, in days."""

    fact_half_life: float
    preference_half_life: float
    inference_half_life: float
    prediction_half_life: float

    def half_life(self, belief_type: str) -> float:
        return getattr(self, f"{belief_type}_half_life")


@dataclass(frozen=True)
class Constitution:
    number: int
    noise: Noise
    priority: Priority
    recall: Recall
    conflicts: Conflicts
    retention: Retention
    promotion: Promotion
    beliefs: Beliefs

    @classmethod
    def build(cls, number: int, policy: Policy) -> "Constitution":
        """Build one from a stored policy. Settings that are newer than that take their defaults."""
        kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)}
        parts = {name: kinds[name](**defaults | dict(policy.get(name, {}))) for name, defaults in DEFAULTS.items()}
        return cls(number, **parts)

    def by_text_alone(self) -> "Constitution":
        """For finding a cell's neighbours, where its scene and type should not count."""
        return replace(self, recall=replace(self.recall, scene_context=0, type_nudge=0, keyword_weight=0.5))

    @property
    def policy(self) -> dict[str, dict[str, Any]]:
        return {name: asdict(getattr(self, name)) for name in DEFAULTS}


def current() -> Constitution:
    newest = fetch("SELECT number, policy FROM governance_constitutionversion ORDER BY number DESC LIMIT 1", ())
    return _parse(*newest[0] if newest else (0, "{}"))


@lru_cache(maxsize=2)
def _parse(number: int, policy: str) -> Constitution:
    return Constitution.build(number, json.loads(policy))


def check(policy: Policy) -> None:
    from jsonschema import Draft202012Validator  # Slow to import, and seldom needed.

    problems = {}
    for error in Draft202012Validator(SCHEMA).iter_errors(policy):
        name = str([*error.absolute_path][:2][-1]) if error.absolute_path else "changes"
        limit = LIMITS.get(str(error.validator), "").format(error.validator_value)
        if error.validator == "enum":
            limit = f"Must be among: {', '.join(error.validator_value)}."
        problems[name] = limit or f"{printable(error.message[:200])}."
    if problems:
        raise Invalid(**problems)
    if any(not word.isalnum() or word != fold(word) for word in policy["noise"]["words"]):
        raise Invalid(words="Each must be one lower-case word, without punctuation.")


def changed(old: Constitution, changes: Policy) -> Constitution:
    if not all(isinstance(part, Mapping) for part in changes.values()):
        raise Invalid(changes='Must map parts to their keys, as in {"recall": {"budget": 2000}}.')
    policy = {name: old.policy.get(name, {}) | dict(changes.get(name, {})) for name in {*DEFAULTS, *changes}}
    check(policy)
    return Constitution.build(old.number + 1, policy)


def differences(old: Constitution, new: Constitution) -> dict[str, tuple[Any, Any]]:
    return {
        f"{part}.{name}": (before, after)
        for part, keys in old.policy.items()
        for name, before in keys.items()
        if (after := new.policy[part][name]) != before
    }


def preview(actor: Actor, changes: Policy, query: str = "") -> dict[str, Any]:
    actor.require_admin("amend the constitution")
    new = changed(old := current(), changes)
    return {
        "changes": differences(old, new),
        "effects": [line for describe in AMENDMENT_PREVIEWS.values() for line in describe(old, new, query)],
    }


def numbered(number: int) -> Constitution:
    policy = ConstitutionVersion.objects.filter(number=number).values_list("policy", flat=True).first()
    return Constitution.build(number, policy or {})


def amend(*, actor: Actor, changes: Policy, reason: str = "", version: int | None = None) -> Constitution:
    with audit.refusals(actor, "constitution.amend"), transaction.atomic():
        actor.require_admin("amend the constitution")
        hold_lock("constitution")
        old = current()
        if version not in (None, old.number):
            raise Stale("Someone amended the constitution while you were editing. Reload to see their change.")
        if (new := changed(old, changes)).policy == old.policy:
            return old
        payload = Payload.objects.create(reason=reason)
        row = ConstitutionVersion.objects.create(
            **actor.attribution, number=new.number, policy=new.policy, payload=payload
        )
        changes = {name: {"old": before, "new": after} for name, (before, after) in differences(old, new).items()}
        audit.record(actor, "constitution.amend", row.id, payload, version=new.number, changes=changes)
        for follow_up in AFTER_AMENDMENT.values():
            follow_up(old, new)
    return new
