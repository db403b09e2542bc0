"""Shorter forms of a long text, made of its own sentences. No model and no database."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable

from memory.domain.passages import Span, sentences
from memory.domain.search_terms import STOP_WORDS, matches, terms

ESSENCE, STRUCTURE, SOURCE = "essence", "structure", "source"
LONGEST_ESSENCE = 400
LONGEST_STRUCTURE = 8000
READ_FOR_ESSENCE = 8000
GAP = "…"
WORD = re.compile(r"[\u3040-\u9fff]{2}|\w{3,}")
HEADING = re.compile(r"#{1,6} |[^\n]{1,80}(?:\n[=-]{3,}|:)$")


def essence(text: str, limit: int = LONGEST_ESSENCE, focus: Span | None = None, wanted: Collection[str] = ()) -> str:
    """What the text is about; or with a `focus`, what that passage says about the `wanted` terms."""
    if len(text) <= limit:
        return text
    start, end = focus or (0, READ_FOR_ESSENCE)
    spans = [(start + i, start + j) for i, j in sentences(text[start:end])] or sentences(text)[:1]
    salience = dict(zip(spans, centrality(text, spans), strict=True))
    if not focus:
        salience[spans[0]] += 1  # A title, or an opening that says what follows.
    matched = {span: set(terms(text[slice(*span)])).intersection(wanted) if wanted else set() for span in spans}
    having = Counter(term for found in matched.values() for term in found)
    order = sorted(spans, key=lambda span: (-sum(1 / having[term] for term in matched[span]), -salience[span]))
    if not _within(text, order[:1], limit):
        return _window(text, order[0], limit, min(sorted(matched[order[0]]), key=having.__getitem__, default=""))
    return _joined(text, _within(text, order, limit))


def structure(text: str, focus: Span | None = None) -> str:
    """An outline: the headings, how each section and paragraph begins, and then the most telling sentences."""
    if len(text) <= (limit := structure_limit(text)):
        return text
    spans = sentences(text)
    headings = [bool(HEADING.match(text[slice(*span)])) for span in spans]
    weights = {}
    for i, (span, salience) in enumerate(zip(spans, centrality(text, spans), strict=True)):
        opens_section = i == 0 or headings[i - 1]
        opens_paragraph = text.count("\n", spans[i - 1][1], span[0]) > 1
        # The focus may not crowd out the outline.
        in_focus = bool(focus and focus[0] <= span[0] < focus[1] and focus[1] - focus[0] <= limit / 2)
        weights[span] = salience + max(4 * in_focus, 3 * headings[i], 2 * opens_section, opens_paragraph)
    chosen = _within(text, sorted(spans, key=lambda span: -weights[span]), limit)
    return _joined(text, chosen) if chosen else essence(text, limit)


def structure_limit(text: str) -> int:
    return min(LONGEST_STRUCTURE, max(len(text) // 2, 2 * LONGEST_ESSENCE))


def centrality(text: str, spans: list[Span]) -> list[float]:
    """From 0 to 1: how much each sentence shares with the others, discounting what nearly all of them say."""
    words = [set(WORD.findall(text[i:j].casefold())) - STOP_WORDS for i, j in spans]
    counts = Counter(word for sentence in words for word in sentence)
    worth = {word: math.log(1 + count) * math.log(1 + len(spans) / count) for word, count in counts.items()}
    scores = [math.fsum(map(worth.__getitem__, sentence)) / math.sqrt(len(sentence) + 4) for sentence in words]
    above_all = max(scores, default=0) + 0.01
    return [score / above_all for score in scores]


def _within(text: str, best_first: Iterable[Span], limit: int) -> list[Span]:
    """As many as surely fit, even with a gap around each."""
    chosen, seen, room = [], set(), limit - len(GAP)
    for span in best_first:
        sentence = text[slice(*span)]
        if (size := len(f" {GAP} {sentence}")) <= room and sentence not in seen:
            chosen.append(span)
            seen.add(sentence)
            room -= size
    return chosen


def _joined(text: str, spans: Iterable[Span]) -> str:
    """In their order, with a mark wherever something is left out."""
    parts, done = [], 0
    for start, end in sorted(spans):
        between = text[done:start]
        space = "\n" if "\n" in between else " "
        parts += [f" {GAP}{space}" if between.strip() else between and space, text[start:end]]
        done = end
    return ("".join(parts) + (f" {GAP}" if text[done:].strip() else "")).lstrip()


def _window(text: str, sentence: Span, limit: int, term: str) -> str:
    """Part of a sentence that is too long, around the term if it has that."""
    at = sentence[0] + next(matches(text[slice(*sentence)], [term]), (0, 0))[0]
    room = limit - 2 * len(GAP)
    in_opening = at + len(term) <= sentence[0] + room * 3 // 4  # Which may hold a "never".
    start = sentence[0] if in_opening else max(sentence[0], min(at - room // 3, sentence[1] - room))
    if start > sentence[0] and (space := text.find(" ", start, at)) >= 0:
        start = space + 1
    end = min(start + room, sentence[1])
    if end < sentence[1] and (space := text.rfind(" ", max(at, start + room // 2) + 1, end + 1)) >= 0:
        end = space
    before, after = GAP if text[:start].strip() else "", GAP if text[end:].strip() else ""
    return (before + text[start:end] + after)[:limit]
