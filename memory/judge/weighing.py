"""From a reading to the chances of each verdict. `bench.training.judge` makes the weights."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from memory.inference import fingerprints
from memory.inference.catalog import JUDGE
from memory.inference.runtime import Matrix
from memory.judge.reading import Reading, inference

WEIGHTS = Path(__file__).with_name("weights.json")
VERDICTS = ("compatible", "conflict", "duplicate")


@cache
def weights() -> dict[str, Any]:
    text = WEIGHTS.read_bytes()
    return json.loads(text) | {"version": hashlib.sha256(text).hexdigest()}


def states(texts: Sequence[str]) -> Matrix:
    return inference([(text, text) for text in texts])[1]


def chances(readings: Sequence[Reading]) -> Matrix:
    """With another NLI model than the one it was trained on, the judge uses that model's three scores alone."""
    known = fingerprints.matches(JUDGE, states, weights()["fingerprint"])
    head = weights()["with_state" if known else "without_state"]
    by_name = np.array([[reading.features[name] for name in head["features"]] for reading in readings])
    logits = by_name @ np.array(list(head["features"].values())) + head["bias"]
    if known:
        logits += np.array([reading.state for reading in readings]) @ np.array(head["state"]).T
    found = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    # Among the training pairs, 98% of those that differ only in a setting's value are conflicts.
    is_clear = (
        (found[:, 1] > 0.5) & (found[:, 1] < 0.95) & [bool(each.features["setting_differs"]) for each in readings]
    )
    found[is_clear] = [0.05, 0.95, 0]
    return found.astype(np.float32)
