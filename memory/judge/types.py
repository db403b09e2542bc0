from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memory.domain.passages import Span
from memory.domain.state import CellState
from memory.judge.statements import Statement
from memory.models import Cell

CONFLICT, DUPLICATE, COMPATIBLE = "conflict", "duplicate", "compatible"


class Text(NamedTuple):
    """What is judged, and the headings above it."""

    content: str
    section: Sequence[str] = ()
    is_rule: bool = False
    origin: str = ""  # The project, or else the file, that it was imported from.

    @classmethod
    def of(cls, entry: Cell | CellState) -> "Text":
        origin = (layout.project or layout.file) if (layout := entry.layout) else ""
        return cls(entry.content, entry.topic, entry.mandatory, origin)


@dataclass(frozen=True)
class Judgement:
    verdict: str
    score: float  # How sure the judge is of this verdict.
    reasons: list[str]
    marks_a: list[Span] = field(default_factory=list)
    marks_b: list[Span] = field(default_factory=list)
    judged: bool = True  # False if it could not read them, so that "compatible" means nothing.
    clash: tuple[Statement, Statement] | None = None
    seconded: bool = False  # Whether a second opinion finds a conflict.

    @property
    def is_conflict(self) -> bool:
        return self.verdict == CONFLICT
