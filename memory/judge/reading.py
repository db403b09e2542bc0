"""Everything that the judge observes about two statements, as numbers. No database."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory.inference.catalog import JUDGE
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import load
from memory.inference.runtime import Matrix
from memory.judge import quantities, stance, wording

LABELS = ("contradiction", "entailment", "neutral")


@dataclass(frozen=True)
class Reading:
    features: dict[str, float]
    state: Matrix  # The NLI model's own, averaged over both directions.


def inference(pairs: Sequence[tuple[str, str]]) -> tuple[Matrix, Matrix]:
    """For each premise and hypothesis, the log-probabilities of `LABELS`, and the state that they were read from."""
    network = load(JUDGE)[0]
    if sorted(labels := network.about["labels"]) != list(LABELS):
        raise ModelUnavailable(JUDGE.problem(f"it is not an NLI model with the labels {', '.join(LABELS)}"))
    output = network.run(pairs)
    logits = output[:, [labels.index(name) for name in LABELS]]
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), output[:, len(LABELS) :]


def prepared(a: str, b: str) -> tuple[str, str]:
    """In one order, and with equal quantities spelled alike."""
    first, second = sorted([a, b])
    return first, quantities.aligned(first, second)


def read(pairs: Sequence[tuple[str, str]], cosines: Sequence[float]) -> list[Reading]:
    pairs = [prepared(*pair) for pair in pairs]
    statements = [(stance.restated(a), stance.restated(b)) for a, b in pairs]
    scores, states = inference(statements + [(b, a) for a, b in statements])
    readings = []
    for i, (pair, cosine) in enumerate(zip(pairs, cosines, strict=True)):
        both = [i, len(pairs) + i]
        features = wording.features(*pair) | {"cosine": float(cosine)}
        for label, (low, high) in zip(LABELS, np.sort(scores[both], axis=0).T.tolist(), strict=True):
            features |= {
                f"{label}_low": low / 4,
                f"{label}_high": high / 4,
                f"{label}_share": float(np.exp([low, high]).mean()),
            }
        readings.append(Reading(features, states[both].mean(axis=0)))
    return readings
