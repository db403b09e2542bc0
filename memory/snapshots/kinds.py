"""What a snapshot covers. Each app registers its kinds of entry."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from governance.actors import Actor

ADDED, CHANGED, REMOVED, WAITING = "added", "changed", "removed", "waiting"


class Move(NamedTuple):
    """From one version to another. At 0, the entry is not there."""

    old: int
    new: int


Moves = Mapping[UUID, Move]


@dataclass(frozen=True)
class Change:
    kind: str
    id: UUID | None
    title: str
    url: str
    what: str
    fields: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    binding: bool = False  # A rule, or the constitution.
    skipped: str = ""  # Why a restore leaves it as it is.

    def present(self) -> dict[str, Any]:
        fields = {name: {"old": old, "new": new} for name, (old, new) in self.fields.items()}
        summary = {"kind": self.kind, "id": self.id, "title": self.title, "change": self.what}
        return summary | {"fields": fields, "skipped": self.skipped or None}


@dataclass(frozen=True)
class SnapshotKind:
    table: str  # It has `id` and `version`.
    compare: Callable[[Moves], Iterable[Change]]
    plan: Callable[[Moves], Iterable[Change]]  # For moves from the present.
    restore: Callable[[Actor, Moves, str], Iterable[Change]]  # Raises Stale if an entry has left its old version.


def change_type(old: str | None, new: str | None) -> str:
    """What a move between two statuses means for agents, or "" if nothing: they had it neither before nor after."""
    if "active" in (old, new):
        return CHANGED if old == new else ADDED if new == "active" else REMOVED
    return WAITING if new in ("held", "quarantined") else ""
