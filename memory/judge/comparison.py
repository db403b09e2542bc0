"""Choosing which statements of two texts to weigh, and making one judgement of them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from governance.credentials import masked
from governance.text import normalised
from memory.inference.catalog import JUDGE, OPINION
from memory.inference.loading import load
from memory.inference.runtime import Matrix
from memory.judge import quantities, reasons
from memory.judge.judgement import COMPATIBLE, CONFLICT, DUPLICATE, Judgement
from memory.judge.language import is_foreign
from memory.judge.models import chances, sentence_vectors
from memory.judge.opinion import with_opinion
from memory.recall.passages import Span, sentences
from memory.recall.tokens import terms

READ_WHOLE = 200  # Characters. A short text's sentences explain each other.
MOST_SENTENCES = 60
SENTENCE_PAIRS = 3
RELATED = 0.2
THRESHOLD = 0.5
# An imported rule's heading. Read with the rule, different headings hide a quarter of the conflicts.
LABEL = re.compile(r"\[[^\n]{1,300}?\]\s(?=[^\s\[])")
FORBIDDING = re.compile(r"\b(?:no|not|never|avoid|forbidden|banned|prohibited)\b|n['’]ts?\b", re.IGNORECASE)
NOT_ENGLISH = "The judge reads only English, so it cannot tell whether these conflict."


@dataclass(frozen=True)
class Statements:
    a: Span
    b: Span
    texts: tuple[str, str]
    cosine: float


def compare(a: str, b: str) -> Judgement:
    return compare_with_each(a, [b])[0]


def compare_with_each(a: str, others: Sequence[str]) -> list[Judgement]:
    """Raises ModelUnavailable if the judge cannot run."""
    if any(normalised(a) != normalised(b) for b in others):
        load(JUDGE)
    chosen = [[] if normalised(a) == normalised(b) else closest(a, b) for b in others]
    weighed = [each for group in chosen for each in group if each.cosine >= RELATED]
    found = (
        dict(zip(weighed, chances([each.texts for each in weighed], [each.cosine for each in weighed]), strict=True))
        if weighed
        else {}
    )
    judgements = []
    for b, group in zip(others, chosen, strict=True):
        judgement = judgement_of(a, b, {each: found[each] for each in group if each in found})
        if OPINION.is_remote and (not judgement.judged or any(each in found for each in group)):
            judgement = with_opinion(judgement, *(group[0].texts if group else (a[:2000], b[:2000])))
        judgements.append(judgement)
    return judgements


def statements(text: str, other: str) -> list[Span]:
    """Of a very long text, those that share most words with the other."""
    if (label := LABEL.match(text)) and not FORBIDDING.search(label[0]):
        return shifted(statements(text[label.end() :], other), (label.end(), len(text)))
    spans = sentences(text)
    if len(text) <= READ_WHOLE and len(spans) == 2:
        return [(spans[0][0], spans[1][1]), *spans]
    if len(spans) > MOST_SENTENCES:
        words = [set(terms(text[slice(*span)])) for span in spans]
        wanted, counts = set(terms(other)), Counter(term for each in words for term in each)
        worth = {span: sum(1 / counts[term] for term in each & wanted) for span, each in zip(spans, words, strict=True)}
        return sorted(spans, key=lambda span: -worth[span])[:MOST_SENTENCES]
    return spans


def closest(a: str, b: str) -> list[Statements]:
    """The most alike statements that differ."""
    units = [{text[slice(*span)]: span for span in statements(text, other)} for text, other in ((a, b), (b, a))]
    in_a, in_b = ([each for each in own if not is_foreign(each)] for own in units)
    if not (in_a and in_b):
        return []
    vectors = sentence_vectors(in_a + in_b)
    cosines = vectors[: len(in_a)] @ vectors[len(in_a) :].T
    # What both texts say is no matter between them. It still counts against what only one of them says.
    cosines[np.ix_([each in units[1] for each in in_a], [each in units[0] for each in in_b])] = -1
    places = [divmod(int(flat), len(in_b)) for flat in np.argsort(-cosines, axis=None, kind="stable")[:SENTENCE_PAIRS]]
    return [
        Statements(units[0][in_a[i]], units[1][in_b[j]], (in_a[i], in_b[j]), float(cosines[i, j])) for i, j in places
    ]


def judgement_of(a: str, b: str, weighed: dict[Statements, Matrix]) -> Judgement:
    if normalised(a) == normalised(b):
        return Judgement(DUPLICATE, 1, ["The texts are the same."])
    worst = max(weighed, key=lambda each: weighed[each][1], default=None)
    conflict = float(weighed[worst][1]) if worst else 0
    if worst and conflict > THRESHOLD:
        reason, in_a, in_b = reasons.clash(masked(a)[slice(*worst.a)], masked(b)[slice(*worst.b)])
        return Judgement(CONFLICT, conflict, [reason], shifted(in_a, worst.a), shifted(in_b, worst.b))
    if is_unreadable(a) or is_unreadable(b):
        return Judgement(COMPATIBLE, 0, [NOT_ENGLISH], judged=False)
    for each, chance in weighed.items():
        if each.texts == (a.strip(), b.strip()) and chance[2] > THRESHOLD and not quantities.differing(a, b):
            return Judgement(DUPLICATE, float(chance[2]), ["They say the same in other words."])
    if worst:
        return Judgement(COMPATIBLE, 1 - conflict, [reasons.difference(*worst.texts)])
    return Judgement(COMPATIBLE, 1, ["Where they differ, they are about different things."])


def is_unreadable(text: str) -> bool:
    """If a third of it is foreign. A quotation or a stray line is not."""
    some = [text[slice(*span)] for span in sentences(text[:5000])]
    return sum(len(each.encode()) for each in some if is_foreign(each)) * 3 > sum(len(each.encode()) for each in some)


def shifted(spans: list[Span], within: Span) -> list[Span]:
    return [(within[0] + start, within[0] + end) for start, end in spans]
