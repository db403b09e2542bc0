"""Weights that were trained on a model's inner state are worthless on another's, whatever it is called."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from memory.inference.catalog import Role
from memory.inference.loading import load
from memory.inference.runtime import Matrix

Encoder = Callable[[Sequence[str]], Matrix]
SAMPLE = "The nightly backup is kept for thirty days."
LENGTH = 48


def fingerprint(role: Role, encode: Encoder) -> list[float]:
    """The start of the model's vector for a fixed text. Raises ModelUnavailable."""
    return _cached_fingerprint(load(role)[1], encode)


@cache
def _cached_fingerprint(identity: str, encode: Encoder) -> list[float]:
    return [round(float(value), 4) for value in encode([SAMPLE])[0][:LENGTH]]


def matches(role: Role, encode: Encoder, trained: Sequence[float]) -> bool:
    """Whether this is the model that `trained` was taken from: loosely, since processors round differently."""
    return bool(np.linalg.norm(np.subtract(fingerprint(role, encode), trained)) < 0.25 * np.linalg.norm(trained))
