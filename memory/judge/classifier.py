"""The fine-tuned model, which reads two statements. No database."""

from collections.abc import Sequence

import numpy as np

from memory.inference.catalog import JUDGE, Role
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import load
from memory.inference.runtime import Matrix
from memory.judge.prompts import Pair

LABELS = ("contradiction", "entailment", "neutral")


def chances(pairs: Sequence[Pair], role: Role = JUDGE) -> Matrix:
    """For each pair, the chances of `LABELS`. Raises ModelUnavailable."""
    network = load(role)[0]
    if sorted(labels := network.about["labels"]) != list(LABELS):
        raise ModelUnavailable(role.problem(f"it is not an NLI model with the labels {', '.join(LABELS)}"))
    logits = network.run(pairs)[:, [labels.index(name) for name in LABELS]]
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def is_fine_tuned(role: Role = JUDGE) -> bool:
    """False for a model that an operator has put in place of the default. Raises ModelUnavailable."""
    return load(role)[0].about["adapted"]
