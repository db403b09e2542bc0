from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from governance.text import normalised
from memory.inference.catalog import JUDGE
from memory.inference.loading import load
from memory.judge.models import inference, sentence_vectors
from memory.recall.passages import Span, sentences
from memory.recall.tokens import terms, word_spans

CONFLICT, DUPLICATE, COMPATIBLE = "conflict", "duplicate", "compatible"
SENTENCE_PAIRS = 3
# NLI takes a change of subject for a contradiction, so it is asked only about related sentences.
RELATED = 0.4
SAME_MEANING = 0.75


@dataclass(frozen=True)
class Judgement:
    verdict: str
    score: float  # How sure the judge is of this verdict.
    reasons: list[str]
    marks_a: list[Span] = field(default_factory=list)
    marks_b: list[Span] = field(default_factory=list)

    @property
    def is_conflict(self) -> bool:
        return self.verdict == CONFLICT


def compare_with_each(a: str, others: Sequence[str]) -> list[Judgement]:
    return [compare(a, b) for b in others]


def compare(a: str, b: str) -> Judgement:
    """Raises ModelUnavailable if the judge cannot run."""
    if normalised(a) == normalised(b):
        return Judgement(DUPLICATE, 1, ["The texts are the same."])
    load(JUDGE)
    spans_a, spans_b = sentences(a), sentences(b)
    vectors = sentence_vectors([a[i:j] for i, j in spans_a] + [b[i:j] for i, j in spans_b])
    cosines = vectors[: len(spans_a)] @ vectors[len(spans_a) :].T
    closest = [divmod(int(flat), len(spans_b)) for flat in np.argsort(-cosines, axis=None)[:SENTENCE_PAIRS]]
    related = [(spans_a[i], spans_b[j]) for i, j in closest if cosines[i, j] >= RELATED]
    if not related:
        return Judgement(COMPATIBLE, 1 - max(0, float(cosines.max())), ["They are about different things."])
    texts = [(a[slice(*in_a)], b[slice(*in_b)]) for in_a, in_b in related]
    both_ways = inference(texts + [(y, x) for x, y in texts]).reshape(2, len(texts), -1).min(axis=0)
    worst = int(both_ways[:, 0].argmax())
    if (contradiction := float(both_ways[worst, 0])) > 0.5:
        marks_a, marks_b = (
            differing(a, related[worst][0], texts[worst][1]),
            differing(b, related[worst][1], texts[worst][0]),
        )
        return Judgement(CONFLICT, contradiction, ["Each contradicts the other."], marks_a, marks_b)
    entailment = float(inference([(a, b), (b, a)])[:, 1].min())
    if entailment > 0.5 and cosines.max(axis=0).min() > SAME_MEANING and cosines.max(axis=1).min() > SAME_MEANING:
        return Judgement(DUPLICATE, entailment, ["Each follows from the other."])
    return Judgement(COMPATIBLE, 1 - contradiction, ["They are related, and both can hold."])


def differing(text: str, sentence: Span, other: str) -> list[Span]:
    shared = set(terms(other))
    spans = [(sentence[0] + i, sentence[0] + j) for i, j in word_spans(text[slice(*sentence)])]
    return [span for span in spans if not shared.issuperset(terms(text[slice(*span)]))]
