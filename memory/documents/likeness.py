"""Whether a file is a newer copy of a document, or another one of the same name. No database."""

import re
from collections.abc import Iterable
from itertools import pairwise

from memory.domain.search_terms import terms

MUCH = 0.5


def shares_in_common(old: Iterable[str], new: Iterable[str]) -> list[float]:
    """For each of two files' chunks, the share of its pairs of words that the other has too."""
    before, after = ({pair for text in texts for pair in pairwise(["", *terms(text)])} for texts in (old, new))
    return [len(before & after) / len(own) if own else 1 for own in (before, after)]


def unnumbered(name: str) -> str:
    """Without the number that a browser gives a second download, and that we give a second document."""
    return re.sub(r" \(\d+\)(?=\.\w+$)", "", name)
