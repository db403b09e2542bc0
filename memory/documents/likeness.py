"""Whether a file is a newer copy of a document, or another one of the same name. No database."""

from collections.abc import Iterable
from itertools import pairwise

from memory.domain.search_terms import terms

SHARE_IN_COMMON = 0.5


def is_newer_copy(old: Iterable[str], new: Iterable[str]) -> bool:
    """Whether the texts of two files' chunks share half of the shorter one's pairs of words."""
    before, after = ({pair for text in texts for pair in pairwise(["", *terms(text)])} for texts in (old, new))
    return len(before & after) >= SHARE_IN_COMMON * min(len(before), len(after))
