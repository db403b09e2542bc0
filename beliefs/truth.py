"""From evidence to one of Belnap's four truth states. Pure functions."""

import math
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

TRUE, FALSE, BOTH, NEITHER = STATES = ("true", "false", "both", "neither")
THRESHOLD = 0.3
STEEPNESS = 2
PLACES = 4  # So that evidence of exactly 0.3 does not fall short a millisecond later.


class Force(NamedTuple):
    source: object
    supports: bool
    strength: float


class Standing(NamedTuple):
    support: float = 0
    attack: float = 0

    @property
    def state(self) -> str:
        supported, attacked = (round(side, PLACES) >= THRESHOLD for side in self)
        return (BOTH if attacked else TRUE) if supported else (FALSE if attacked else NEITHER)

    @property
    def confidence(self) -> float:
        # The logistic function, in a form that cannot overflow.
        return round((1 + math.tanh(STEEPNESS * (self.support - self.attack) / 2)) / 2, PLACES)

    @property
    def negated(self) -> "Standing":
        return Standing(self.attack, self.support)

    @classmethod
    def assumed(cls, state: str) -> "Standing":
        return cls(float(state in (TRUE, BOTH)), float(state in (FALSE, BOTH)))


def decayed(strength: float, age: timedelta, half_life_days: float) -> float:
    return strength * 0.5 ** (max(age / timedelta(days=1), 0) / half_life_days)


def weigh(forces: Iterable[Force]) -> Standing:
    """Sum the forces on each side. Each source counts once on a side, with its strongest item."""
    strongest: dict[tuple[object, bool], float] = {}
    for source, supports, strength in forces:
        strongest[source, supports] = max(strength, strongest.get((source, supports), 0))
    support = math.fsum(value for (_, side), value in strongest.items() if side)
    attack = math.fsum(value for (_, side), value in strongest.items() if not side)
    return Standing(support, attack)


def conjunction(parts: Iterable[Standing]) -> Standing:
    supports, attacks = zip(*parts, strict=True)
    return Standing(min(supports), max(attacks))


def derived(strength: float, premise: Standing) -> float:
    """Evidence that rests on a premise counts only while that is true, and is no stronger than its support."""
    return min(strength, premise.support) if premise.state == TRUE else 0
