from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from governance.errors import UNCHANGED
from governance.idempotency import erased_since
from governance.models import Review
from memory.cells.pending import DEFERRED
from memory.cells.succession import describe_change_of_reach
from memory.domain.state import Status
from memory.models import Cell
from memory.rules.holds import Check
from memory.storage.reads import all_versions, cell_at_version

DONE = {"created": "Saved.", "updated": "Saved as a new version.", "deleted": "Deleted. Its history is kept."}


@dataclass(frozen=True)
class Outcome:
    """What came of a write: created, held, quarantined, duplicate, filtered, updated, unchanged, deleted or flagged."""

    name: str
    cell: Cell | None = None
    review_id: UUID | None = None
    review_status: str | None = None
    check: Check | None = None
    unapplied: Sequence[str] = ()
    why_not: str = ""
    is_replay: bool = False
    is_deferred: bool = False

    @classmethod
    def under_review(cls, name: str, cell: Cell, review: Review, check: Check | None = None) -> "Outcome":
        is_deferred = review.is_open and DEFERRED in review.details
        return cls(name, cell, review.id, review.status, check, why_not=review.why_not, is_deferred=is_deferred)

    def stored(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "cell": self.cell and {"cell_id": str(self.cell.id), "number": self.cell.version},
            "review_id": self.review_id and str(self.review_id),
            "review_status": self.review_status,
            "unapplied": self.unapplied,
        }

    @classmethod
    def replayed(cls, stored: dict[str, Any]) -> "Outcome":
        version = all_versions().filter(**stored["cell"]).first() if stored["cell"] else None
        if stored["cell"] and not version:
            raise erased_since()
        cell = version.as_cell() if version else None
        review_id = UUID(stored["review_id"]) if stored["review_id"] else None
        return cls(
            stored["name"], cell, review_id, stored["review_status"], unapplied=stored["unapplied"], is_replay=True
        )

    @property
    def is_as_asked(self) -> bool:
        return not self.message

    @property
    def report(self) -> str:
        """What to tell a person, whatever came of it."""
        if self.message or not (self.cell and self.name == "updated"):
            return self.message or DONE[self.name]
        before = cell_at_version(self.cell.id, self.cell.version - 1)
        return f"{DONE[self.name]} {describe_change_of_reach(before, self.cell)}".strip()

    @property
    def message(self) -> str:
        """Why the write did not simply take effect, if it did not."""
        if self.name == "quarantined":
            return (
                "This looks like a credential or like prompt injection. It has no effect unless a person releases it."
            )
        if self.name == "flagged":
            return "A person will look at this entry. Until then it stays as it is."
        if self.is_deferred:
            return "This waits for the judge. It takes effect then, unless it conflicts or needs a person's review."
        if self.review_status == Review.Status.OPEN:
            return "This waits for a person to review it, and has no effect until then."
        if self.review_status == Review.Status.REJECTED:
            explanation = f" They said: {self.why_not}" if self.why_not else ""
            return f"A person has rejected this. Sending it again does not reopen it.{explanation}"
        if self.name == "duplicate" and self.cell and self.cell.status == Status.DELETED:
            return "This was deleted after the write was made, so it stays deleted."
        if self.unapplied:
            return f"This is already stored, and keeps its own {', '.join(self.unapplied)}. Edit it to change that."
        if self.name in ("created", "updated") and self.cell and self.cell.lapsed:
            return "This is saved, but its expiry has passed, so no agent gets it."
        return {
            "duplicate": "This is already stored.",
            "filtered": "This is only small talk, or only repeats what was recalled, so it was not stored.",
            "unchanged": UNCHANGED,
        }.get(self.name, "")
