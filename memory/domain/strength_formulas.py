"""Strength and stages, from elapsed time and counts alone. No database. The formulas take numbers or arrays."""

import math
from datetime import timedelta
from typing import Any, NamedTuple

from governance.constitution import Promotion, Retention

EXPLORATION, CONSOLIDATION, MASTERY, DORMANT = STAGES = ("exploration", "consolidation", "mastery", "dormant")
DAY = 86400
LONGEST = timedelta(days=365_000)
IMPORTANCE_PRIOR_WEIGHT = 2  # In outcomes.


class Record(NamedTuple):
    uses: int = 0
    writings: int = 1  # Independent ones.
    successes: int = 0
    failures: int = 0

    @property
    def occurrences(self) -> int:
        return max(self.writings, self.successes)


def half_life(policy: Retention, cell_type: str, stage: str) -> float:
    """In seconds."""
    days = getattr(policy, f"{cell_type}_half_life", policy.knowledge_half_life)
    return days * DAY * policy.reinforcement ** {CONSOLIDATION: 1, MASTERY: 2}.get(stage, 0)


def strength(idle: Any, half: Any) -> Any:
    return 0.5 ** (idle * (idle > 0) / half)


def proven(importance: Any, successes: Any, failures: Any) -> Any:
    """What its writer said, moved towards how it has worked."""
    return (IMPORTANCE_PRIOR_WEIGHT * importance + successes) / (IMPORTANCE_PRIOR_WEIGHT + successes + failures)


def lifetime(policy: Retention, cell_type: str, stage: str) -> timedelta:
    """How long it may lie unused before it is forgotten."""
    halvings = -math.log2(policy.forget_below) if policy.forget_below else math.inf
    return timedelta(seconds=min(halvings * half_life(policy, cell_type, stage), LONGEST.total_seconds()))


def earned_stage(policy: Promotion, record: Record) -> str:
    works = record.successes >= policy.successes and record.successes > record.failures
    if works and record.occurrences >= policy.occurrences:
        return MASTERY
    return CONSOLIDATION if record.uses >= policy.uses else EXPLORATION
