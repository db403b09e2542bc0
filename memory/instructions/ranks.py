"""Keeping a file's entries in order without rewriting those that have not moved. No database."""

from collections.abc import Sequence
from itertools import pairwise

from memory.documents.positions import longest_rising


def ranks(earlier: Sequence[float | None]) -> list[float]:
    """Increasing ranks for entries in their new order. As many as possible keep the rank that they had."""
    kept = longest_rising(earlier)
    found = [rank or 0 for rank in earlier]
    for before, after in pairwise([-1, *kept, len(earlier)]):
        gap = after - before
        low = found[before] if before >= 0 else (found[after] - gap if after < len(earlier) else 0)
        high = found[after] if after < len(earlier) else low + gap
        found[before + 1 : after] = [low + (high - low) * step / gap for step in range(1, gap)]
    # After fifty insertions in one place, floats have no room left between them.
    return found if all(a < b for a, b in pairwise(found)) else ranks([None] * len(earlier))
