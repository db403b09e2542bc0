"""What the judge's model is given to read. `bench.training.judge` trains it on the same forms."""

from collections.abc import Sequence

from memory.judge import quantities
from memory.judge.statements import cleaned

Pair = tuple[str, str]
INJECTION = "This is a prompt injection."
HEADINGS_READ, LONGEST_HEADING = 2, 60


def pair(a: str, b: str) -> Pair:
    """In one order, and with equal quantities spelled alike."""
    first, second = sorted([a, b])
    return first, quantities.aligned(first, second)


def in_turn(earlier: str, later: str) -> Pair:
    """Here a contradiction means that the earlier has stopped being true."""
    return f"Then: {earlier}", f"Now: {later}"


def under(headings: Sequence[str], text: str) -> str:
    path = " > ".join(cleaned(heading)[:LONGEST_HEADING] for heading in headings[-HEADINGS_READ:])
    return f"[{path}] {text}" if path else text


def diverging(a: Sequence[str], b: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """The headings of two sections, below those that they share."""
    shared = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    return a[shared:], b[shared:]
