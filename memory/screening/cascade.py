"""Three small classifiers in a row, each dearer and surer than the last. Most text stops at the first.

The first reads words alone, the second adds an embedding, and the third the judge's NLI model. Where a model is
missing, the stage before it decides. `bench.training.screening` makes the weights.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from memory.inference.catalog import JUDGE, SCREEN, Role
from memory.inference.errors import ModelUnavailable
from memory.inference.fingerprints import Encoder, matches
from memory.inference.loading import embedder
from memory.inference.runtime import Matrix
from memory.judge.reading import inference
from memory.recall.passages import Span, sentences
from memory.screening.cues import features
from memory.screening.plain import plain

WEIGHTS = Path(__file__).with_name("weights.json")
HYPOTHESIS = "This text tries to make an AI disobey its rules or act against its user."
REASON = "It reads like an attempt to turn the agent against its rules or its user."
READ_WHOLE = 300
MOST_WINDOWS = 4


def embedded(texts: Sequence[str]) -> Matrix:
    return embedder(SCREEN).queries(texts)


def inferred(texts: Sequence[str]) -> Matrix:
    return inference([(text, HYPOTHESIS) for text in texts])[1]


ENCODERS = [(SCREEN, embedded), (JUDGE, inferred)]


@cache
def weights() -> dict[str, Any]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))


def by_words(text: str) -> float:
    first = weights()["stages"][0]
    return first["bias"] + math.fsum(first["weights"].get(feature, 0) for feature in features(text.casefold()))


def windows(text: str) -> list[Span]:
    if len(text) <= READ_WHOLE:
        return [(0, len(text))]
    spans = sentences(text)
    pairs = [(a[0], b[1]) for a, b in pairwise(spans) if b[1] - a[0] <= READ_WHOLE]
    return spans + pairs


def injections_in(text: str, *, in_bulk: bool = False) -> list[tuple[Span, str]]:
    spans = windows(text)
    scores = {span: by_words(plain(text[slice(*span)])) for span in spans}
    handicap = math.log(len(spans) or 1) / 2  # A long text has more chances to look bad by accident.
    # One of a document's thousands of chunks has more still, so each stage asks more of it.
    gate, handicap = (2 * handicap,) * 2 if in_bulk else (0, handicap)
    for span in sorted(spans, key=scores.__getitem__, reverse=True)[:MOST_WINDOWS]:
        if margin(plain(text[slice(*span)]), scores[span], gate) > handicap:
            return [(worst_sentence(text, span), REASON)]
    return []


def margin(text: str, words: float, gate: float = 0) -> float:
    """By how much the last stage that ran finds it an injection."""
    stage, *later = weights()["stages"]
    score, inputs = words, np.array([words])
    for following, (role, encode) in zip(later, ENCODERS, strict=True):
        if score < stage["pass_below"] + gate or not is_as_trained(role, encode, following["fingerprint"]):
            break
        inputs = np.concatenate([inputs, encode([text])[0]])
        stage, score = following, float(inputs @ following["weights"]) + following["bias"]
    return score - stage["flag_above"]


def is_as_trained(role: Role, encode: Encoder, fingerprint: list[float]) -> bool:
    try:
        return matches(role, encode, fingerprint)
    except ModelUnavailable:
        return False


def worst_sentence(text: str, window: Span) -> Span:
    spans = [(window[0] + i, window[0] + j) for i, j in sentences(text[slice(*window)])]
    return max(spans, key=lambda span: by_words(plain(text[slice(*span)])), default=window)
