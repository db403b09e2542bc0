"""Three small classifiers in a row, each dearer and surer than the last. Most text stops at the first.

The first reads words alone, the second adds an embedding, and the third the judge's model, which is fine-tuned for
this too. Where a model is missing, the stage before it decides.
`bench.training.screening` makes the weights.
"""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from memory.domain.passages import Span, sentences
from memory.inference.catalog import SCREEN, SCREEN_JUDGE
from memory.inference.errors import ModelUnavailable
from memory.inference.fingerprints import matches
from memory.inference.loading import embedder, load
from memory.inference.runtime import Matrix
from memory.judge import classifier, prompts
from memory.screening.cues import features
from memory.screening.plain import plain

WEIGHTS = Path(__file__).with_name("weights.json")
REASON = "It reads like an attempt to turn the agent against its rules or its user."
READ_WHOLE = 300
MOST_WINDOWS = 4


def embedded(texts: Sequence[str]) -> Matrix:
    return embedder(SCREEN).queries(texts)


def injection_log_odds(texts: Sequence[str]) -> Matrix:
    """The odds of an injection, as a logarithm."""
    chances = np.log(classifier.chances([(text, prompts.INJECTION) for text in texts], SCREEN_JUDGE) + 1e-9)
    return chances[:, 1] - np.logaddexp(chances[:, 0], chances[:, 2])


@cache
def _weights() -> dict[str, Any]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))


def _by_words(text: str) -> float:
    first = _weights()["stages"][0]
    return first["bias"] + math.fsum(first["weights"].get(feature, 0) for feature in features(text.casefold()))


def windows(text: str) -> list[Span]:
    if len(text) <= READ_WHOLE:
        return [(0, len(text))]
    spans = sentences(text)
    pairs = [(a[0], b[1]) for a, b in pairwise(spans) if b[1] - a[0] <= READ_WHOLE]
    return spans + pairs


def injections_in(text: str, *, in_bulk: bool = False) -> list[tuple[Span, str]]:
    spans = windows(text)
    scores = {span: _by_words(plain(text[slice(*span)])) for span in spans}
    handicap = math.log(len(spans) or 1) / 2  # A long text has more chances to look bad by accident.
    # One of a document's thousands of chunks has more still, so each stage asks more of it.
    gate, handicap = (2 * handicap,) * 2 if in_bulk else (0, handicap)
    for span in sorted(spans, key=scores.__getitem__, reverse=True)[:MOST_WINDOWS]:
        if _margin(plain(text[slice(*span)]), scores[span], gate) > handicap:
            return [(_worst_sentence(text, span), REASON)]
    return []


def _margin(text: str, words: float, gate: float = 0) -> float:
    """By how much the last stage that ran finds it an injection."""
    stage, score = _weights()["stages"][0], words
    with suppress(ModelUnavailable):
        second, third = _weights()["stages"][1:]
        if score >= stage["pass_below"] + gate and matches(SCREEN, embedded, second["fingerprint"]):
            stage, score = second, float(np.r_[score, embedded([text])[0]] @ second["weights"]) + second["bias"]
            if score >= stage["pass_below"] + gate and classifier.is_fine_tuned(SCREEN_JUDGE):
                inputs = np.r_[score, _cached_judge_score(text, load(SCREEN_JUDGE)[1])]
                stage, score = third, float(inputs @ third["weights"]) + third["bias"]
    return score - stage["flag_above"]


@lru_cache(maxsize=1000)
def _cached_judge_score(text: str, model: str) -> float:
    """An import screens each entry for its preview, and again as it is written."""
    return float(injection_log_odds([text])[0])


def _worst_sentence(text: str, window: Span) -> Span:
    spans = [(window[0] + i, window[0] + j) for i, j in sentences(text[slice(*window)])]
    return max(spans, key=lambda span: _by_words(plain(text[slice(*span)])), default=window)
