"""A rule that is a paragraph need not go whole because one of its sentences must."""

import re
from typing import NamedTuple

from memory.domain.state import CellState
from memory.judge import Judgement, Text
from memory.judge.statements import FORBIDDING, statements
from memory.judge.verdicts import compare_texts

MOST_CUTS = 5
SURE = 0.9
BULLET = re.compile(r"(?:[-*+]|\d+[.)])?")


class Trimmed(NamedTuple):
    text: str
    also_cut: list[str]  # The sentences after the first.


def trim_conflicts(rule: CellState, rival: CellState, judgement: Judgement | None) -> Trimmed | None:
    """The rule, less the sentence that was found and any other that surely conflicts. None if no rule is left."""
    text, kept = rule.content, len(rule.layout.prefix) if rule.layout else 0
    cuts: list[str] = []
    while judgement and judgement.clash and len(cuts) < MOST_CUTS:
        start, end = judgement.clash[1].span
        cuts.append(text[max(start, kept) : end])
        lead, colon, _ = cuts[-1].partition(": ")
        if colon and FORBIDDING.search(lead):  # Without "Never do these:", what follows would be an order.
            break
        text = _cut(text, max(start, kept), end)
        if not statements(text[kept:]):
            break
        judgement = compare_texts(Text(rival.content, rival.topic), Text(text, rule.topic))
        if not (judgement.is_conflict and judgement.score >= SURE):
            return Trimmed(text, cuts[1:])
    return None


def _cut(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:].lstrip(" ")
    if after[:1] in ("", "\n"):  # It was the last on its line, so a bullet that it leaves bare goes too.
        above, _, line = (before := before.rstrip(" ")).rpartition("\n")
        before = above if BULLET.fullmatch(line.strip()) else before
    return re.sub(r"\n{3,}", "\n\n", before + after).strip()
