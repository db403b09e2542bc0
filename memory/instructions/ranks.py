"""Keeping a file's entries in order without rewriting those that have not moved. No database."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise


def ranks(earlier: Sequence[float | None]) -> list[float]:
    """Increasing ranks for entries in their new order. As many as possible keep the rank that they had."""
    kept = _longest_rising(earlier)
    found = [rank or 0 for rank in earlier]
    for before, after in pairwise([-1, *kept, len(earlier)]):
        gap = after - before
        low = found[before] if before >= 0 else (found[after] - gap if after < len(earlier) else 0)
        high = found[after] if after < len(earlier) else low + gap
        found[before + 1 : after] = [low + (high - low) * step / gap for step in range(1, gap)]
    # After fifty insertions in one place, floats have no room left between them.
    return found if all(a < b for a, b in pairwise(found)) else ranks([None] * len(earlier))


def _longest_rising(values: Sequence[float | None]) -> list[int]:
    ends: list[tuple[float, int]] = []  # The best last value, and its place, for a run of each length.
    before: dict[int, int | None] = {}
    for place, value in enumerate(values):
        if value is not None:
            length = bisect_left(ends, (value, -1))
            before[place] = ends[length - 1][1] if length else None
            ends[length : length + 1] = [(value, place)]
    run, last = [], ends[-1][1] if ends else None
    while last is not None:
        run.append(last)
        last = before[last]
    return run[::-1]
