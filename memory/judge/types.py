from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memory.domain.passages import Span
from memory.judge.statements import Statement

CONFLICT, DUPLICATE, COMPATIBLE = "conflict", "duplicate", "compatible"


class Text(NamedTuple):
    """What is judged, and the headings above it."""

    content: str
    section: Sequence[str] = ()


@dataclass(frozen=True)
class Judgement:
    verdict: str
    score: float  # How sure the judge is of this verdict.
    reasons: list[str]
    marks_a: list[Span] = field(default_factory=list)
    marks_b: list[Span] = field(default_factory=list)
    judged: bool = True  # False if it could not read them, so that "compatible" means nothing.
    clash: tuple[Statement, Statement] | None = None

    @property
    def is_conflict(self) -> bool:
        return self.verdict == CONFLICT
