"""A conflict as a reviewer sees it: the two sentences, and the words in them that clash. No model and no database."""

from django.utils.text import Truncator

from memory.domain.passages import Span
from memory.domain.search_terms import terms, word_spans
from memory.judge import quantities, stance
from memory.judge.statements import Statement

FEW_WORDS = 3
LONGEST_QUOTE = 600


def clash(a: str, in_a: Statement, b: str, in_b: Statement) -> tuple[str, list[Span], list[Span]]:
    """The reason, and the places to mark in each text."""
    quotes = [Truncator(statement.quoted_from(text)).chars(LONGEST_QUOTE) for text, statement in ((a, in_a), (b, in_b))]
    marks_a, marks_b = _marks(a[slice(*in_a.span)], b[slice(*in_b.span)])
    return "“{}” clashes with “{}”".format(*quotes), _within(in_a.span, marks_a), _within(in_b.span, marks_b)


def _marks(a: str, b: str) -> tuple[list[Span], list[Span]]:
    """Where two sentences are nearly the same, what differs. Otherwise nothing narrower than the sentences."""
    own_a, own_b = _own_words(a, b), _own_words(b, a)
    if max(len(own_a), len(own_b)) > FEW_WORDS:
        return [], []
    if amounts := quantities.differing(a, b):
        return [first.span for first, _ in amounts], [second.span for _, second in amounts]
    if stance.is_negative(a) != stance.is_negative(b):
        return stance.cues(a) or own_a, stance.cues(b) or own_b
    return (own_a, own_b) if own_a or own_b else _reordered(a, b)


def _own_words(text: str, other: str) -> list[Span]:
    shared = set(terms(other))
    return [span for span in word_spans(text) if not shared.issuperset(terms(text[slice(*span)]))]


def _reordered(a: str, b: str) -> tuple[list[Span], list[Span]]:
    places = zip(word_spans(a), word_spans(b), strict=False)
    differing = [(x, y) for x, y in places if a[slice(*x)].casefold() != b[slice(*y)].casefold()]
    return [x for x, _ in differing], [y for _, y in differing]


def _within(sentence: Span, marks: list[Span]) -> list[Span]:
    return [(sentence[0] + start, sentence[0] + end) for start, end in marks] or [sentence]
