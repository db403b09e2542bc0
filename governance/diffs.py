"""Word diffs and marked spans, as runs of plain text that a template escapes."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

# Scripts without spaces are compared character by character.
WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.", re.DOTALL)
MOST_COMPARISONS = 2_000_000


class Run(NamedTuple):
    kind: str  # same, removed, added or marked
    text: str


def word_diff(old: str, new: str) -> list[Run]:
    runs: list[Run] = []
    for run in _diff_pieces(old.splitlines(keepends=True), new.splitlines(keepends=True), by_line=True):
        if runs and runs[-1].kind == run.kind:
            runs[-1] = Run(run.kind, runs[-1].text + run.text)
        elif run.text:
            runs.append(run)
    return runs


def _diff_pieces(old: list[str], new: list[str], *, by_line: bool = False) -> Iterable[Run]:
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    yield Run("same", "".join(old[:start]))
    tail = "".join(old[len(old) - end :])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    # The matcher is quadratic, so a huge rewrite shows as one replaced block.
    if len(old) * len(new) > MOST_COMPARISONS:
        steps = [("replace", 0, len(old), 0, len(new))]
    else:
        steps = list(SequenceMatcher(str.isspace, old, new, autojunk=len(new) > 500).get_opcodes())
    for step, i, j, k, m in steps:
        before, after = "".join(old[i:j]), "".join(new[k:m])
        if step == "equal":
            yield Run("same", before)
        elif by_line:
            yield from _diff_pieces(WORD.findall(before), WORD.findall(after))
        else:
            yield from (Run("removed", before), Run("added", after))
    yield Run("same", tail)


def _shared_length(a: list[str], b: list[str]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def marked(text: str, spans: Iterable[tuple[int, int]]) -> list[Run]:
    runs, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            runs += [Run("same", text[done:start]), Run("marked", text[start:end])]
            done = end
    return [run for run in [*runs, Run("same", text[done:])] if run.text]
