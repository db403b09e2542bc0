"""The policy behind writing, ranking and holding. It is read anew for each request."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.db import transaction

from governance import audit
from governance.actors import Actor
from governance.errors import Invalid, Stale
from governance.locks import hold_lock
from governance.models import ConstitutionVersion, Payload
from governance.sql import fetch
from openmemo.rules.tags import fold

DEFAULTS = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
MAX_BUDGET = 10_000_000
MAX_NUDGE = 0.5


@dataclass(frozen=True)
class Noise:
    words: list[str]

    def __post_init__(self) -> None:
        if any(not word.isalnum() or word != fold(word) for word in self.words):
            raise Invalid(words="Each must be one lower-case word, without punctuation.")


@dataclass(frozen=True)
class Priority:
    order: list[str]

    def __post_init__(self) -> None:
        if sorted(self.order) != sorted(types := DEFAULTS["priority"]["order"]):
            raise Invalid(order=f"Must name each of these once: {', '.join(types)}.")


@dataclass(frozen=True)
class Recall:
    budget: int
    fusion: str
    keyword_weight: float
    scene_context: float
    type_nudge: float
    scene_nudge: float
    recency_nudge: float
    confidence_nudge: float

    def __post_init__(self) -> None:
        if not 0 <= self.budget <= MAX_BUDGET:
            raise Invalid(budget=f"Must be between 0 and {MAX_BUDGET:,}.")
        if self.fusion not in ("score", "rrf"):
            raise Invalid(fusion="Must be score or rrf.")
        for name in (each.name for each in fields(self) if each.type is float):
            most = MAX_NUDGE if name.endswith("_nudge") else 1
            if not 0 <= getattr(self, name) <= most:
                raise Invalid(**{name: f"Must be from 0 to {most}."})


@dataclass(frozen=True)
class Conflicts:
    hold: str
    hold_shared_writes: bool
    supersede_weaker: bool
    confidence_gap: float
    fold_duplicates: bool

    def __post_init__(self) -> None:
        if self.hold not in ("conflict", "overlap"):
            raise Invalid(hold="Must be conflict or overlap.")
        if not 0 < self.confidence_gap <= 1:
            raise Invalid(confidence_gap="Must be above 0, and at most 1.")


@dataclass(frozen=True)
class Beliefs:
    """Half-lives, in days."""

    fact_half_life: float
    preference_half_life: float
    inference_half_life: float
    prediction_half_life: float

    def __post_init__(self) -> None:
        for name, days in asdict(self).items():
            if not 0.01 <= days <= 36500:
                raise Invalid(**{name: "Must be from 0.01 to 36,500 days."})

    def half_life(self, belief_type: str) -> float:
        return getattr(self, f"{belief_type}_half_life")


@dataclass(frozen=True)
class Constitution:
    number: int
    noise: Noise
    priority: Priority
    recall: Recall
    conflicts: Conflicts
    beliefs: Beliefs

    @classmethod
    def build(cls, number: int, policy: Mapping[str, Mapping[str, Any]]) -> "Constitution":
        """Settings that are newer than the stored policy take their defaults."""
        kinds: dict[str, Any] = {each.name: each.type for each in fields(cls)}
        parts = {name: kinds[name](**defaults | dict(policy.get(name, {}))) for name, defaults in DEFAULTS.items()}
        return cls(number, **parts)

    @property
    def policy(self) -> dict[str, dict[str, Any]]:
        return {name: asdict(getattr(self, name)) for name in DEFAULTS}


def current() -> Constitution:
    newest = fetch("SELECT number, policy FROM governance_constitutionversion ORDER BY number DESC LIMIT 1", ())
    return parsed(*newest[0] if newest else (0, "{}"))


@lru_cache(maxsize=2)
def parsed(number: int, policy: str) -> Constitution:
    return Constitution.build(number, json.loads(policy))


def amend(
    *, actor: Actor, changes: Mapping[str, Mapping[str, Any]], reason: str = "", version: int | None = None
) -> Constitution:
    with audit.refusals(actor, "constitution.amend"), transaction.atomic():
        actor.require_admin("amend the constitution")
        hold_lock("constitution")
        old = current()
        if version not in (None, old.number):
            raise Stale("Someone amended the constitution while you were editing. Reload to see their change.")
        policy = {name: part | dict(changes.get(name, {})) for name, part in old.policy.items()}
        if policy == old.policy:
            return old
        new = Constitution.build(old.number + 1, policy)
        payload = Payload.objects.create(reason=reason)
        row = ConstitutionVersion.objects.create(**actor.attribution, number=new.number, policy=policy, payload=payload)
        audit.record(actor, "constitution.amend", row.id, payload, version=new.number)
    return new
