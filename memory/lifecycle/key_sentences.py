"""Choosing the sentences that stand for many texts. No model and no database."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from uuid import UUID

from memory.domain.passages import Span, sentences
from memory.domain.search_terms import terms
from memory.domain.short_forms import READ_FOR_ESSENCE, centrality

KEPT_WHOLE = 200  # Characters. Below this, a second sentence is more likely a caveat than padding.


class Candidate(NamedTuple):
    cell_id: UUID
    version: int
    span: Span
    text: str
    importance: float


def key_sentence(text: str) -> Span:
    if len(text) <= KEPT_WHOLE or not (spans := sentences(text[:READ_FOR_ESSENCE])):
        return 0, min(len(text), KEPT_WHOLE)
    scores = centrality(text, spans)
    scores[0] += 0.25  # An opening usually says what follows.
    return spans[scores.index(max(scores))]


def choose(candidates: Sequence[Candidate], most: int) -> list[Candidate]:
    """Return up to `most` candidates, the best first: typical and important, and unlike those before it."""
    texts = [candidate.text for candidate in candidates]
    ends = list(accumulate(map(len, texts)))
    typical = centrality("".join(texts), list(zip([0, *ends], ends, strict=False)))
    worth = {i: (0.5 + typical[i]) * (0.25 + candidate.importance) for i, candidate in enumerate(candidates)}
    words = [set(terms(text)) for text in texts]
    covered: set[str] = set()
    chosen: list[Candidate] = []
    while worth and len(chosen) < most:
        best = max(worth, key=lambda i: worth[i] * len(words[i] - covered) / max(len(words[i]), 1))
        if chosen and words[best] <= covered:
            break
        chosen.append(candidates[best])
        covered |= words[best]
        del worth[best]
    return chosen
