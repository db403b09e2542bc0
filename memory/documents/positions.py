"""Numbers that put chunks in order, and that most chunks can keep when a document changes. No database."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

NARROWEST = 1e-6


def places(old: Sequence[float | None]) -> list[float]:
    """A rising number for each. `old` has each one's number until now, or None for a new one."""
    kept = [(i, old[i] or 0) for i in longest_rising(old)] or [(-1, 0)]
    first, last = kept[0], kept[-1]
    posts = sorted({(-1, first[1] - first[0] - 1), *kept, (len(old), last[1] + len(old) - last[0])})
    found = dict(kept)
    for (start, low), (end, high) in pairwise(posts):
        if (step := (high - low) / (end - start)) < NARROWEST:
            return list(range(1, len(old) + 1))
        found |= {i: low + step * (i - start) for i in range(start + 1, end)}
    return [found[i] for i in range(len(old))]


def longest_rising(numbers: Sequence[float | None]) -> list[int]:
    """The positions of the most numbers that are already in order."""
    ends: list[tuple[float, int]] = []  # The best last number, and its place, for a run of each length.
    before = {}
    for i, number in enumerate(numbers):
        if number is not None:
            length = bisect_left(ends, (number, -1))
            before[i] = ends[length - 1][1] if length else -1
            ends[length : length + 1] = [(number, i)]
    chain = [ends[-1][1] if ends else -1]
    while chain[-1] >= 0:
        chain.append(before[chain[-1]])
    return chain[-2::-1]
