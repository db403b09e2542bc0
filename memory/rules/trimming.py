"""A rule that is a paragraph need not go whole because one of its sentences must."""

import re

from memory.domain.state import CellState
from memory.judge import Judgement, Text
from memory.judge.statements import FORBIDDING, statements
from memory.judge.verdicts import compare_texts

MOST_CUTS = 5
BULLET = re.compile(r"(?:[-*+]|\d+[.)])?")


def trim_conflicts(rule: CellState, rival: CellState, judgement: Judgement | None) -> str:
    """The rule's text, less each sentence that conflicts with the rival. Empty if that leaves no rule."""
    text, kept = rule.content, len(rule.layout.prefix) if rule.layout else 0
    for _ in range(MOST_CUTS):
        if not (judgement and judgement.clash):
            break
        start, end = judgement.clash[1].span
        lead, colon, _ = text[max(start, kept) : end].partition(": ")
        if colon and FORBIDDING.search(lead):  # Without "Never do these:", what follows would be an order.
            break
        text = _cut(text, max(start, kept), end)
        if not statements(text[kept:]):
            break
        judgement = compare_texts(Text(rival.content, rival.topic), Text(text, rule.topic))
        if not judgement.is_conflict:
            return text
    return ""


def _cut(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:].lstrip(" ")
    if after[:1] in ("", "\n"):  # It was the last on its line, so a bullet that it leaves bare goes too.
        above, _, line = (before := before.rstrip(" ")).rpartition("\n")
        before = above if BULLET.fullmatch(line.strip()) else before
    return re.sub(r"\n{3,}", "\n\n", before + after).strip()
