from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from memory.domain.passages import Span
from memory.models import Cell


@dataclass(frozen=True)
class Hit:
    cell: Cell
    score: float = 0
    why: list[str] = field(default_factory=list)
    span: Span | None = None  # Of its best passage.
    terms: Collection[str] = ()  # Of the query.
    conflicts: Sequence[UUID] = ()

    @property
    def passage(self) -> str:
        return self.cell.content[slice(*self.span)] if self.span else self.cell.content


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    degradations: list[str] = field(default_factory=list)

    @property
    def degraded(self) -> bool:
        return bool(self.degradations)
