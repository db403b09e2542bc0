"""What a caller's prompt already holds, so that a context need not say it again. No database."""

from collections.abc import Collection
from typing import Any, NamedTuple

from memory.models.receipts import Arrival


def mark_of(entry: Any) -> str:
    """Name one version of a rule, a memory or a belief."""
    return f"{entry.id}:{entry.version}"


class Held(NamedTuple):
    earlier: Collection[str] = ()  # Marks of what an earlier turn was given.
    file: Collection[str] = ()  # And of what the host has loaded from an instruction file.

    def arrival_of(self, entry: Any) -> Arrival:
        """How an entry reaches the prompt. One with a note is sent anyway: its note may be new."""
        if getattr(entry, "stale_note", "") or getattr(entry, "scope_note", ""):
            return Arrival.SENT
        mark = mark_of(entry)
        return Arrival.FILE if mark in self.file else Arrival.EARLIER if mark in self.earlier else Arrival.SENT

    def lacks(self, entry: Any) -> bool:
        return self.arrival_of(entry) == Arrival.SENT
