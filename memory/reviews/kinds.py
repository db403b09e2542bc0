from collections.abc import Mapping

from governance.models import Review
from governance.reviews import Decision, ReviewKind, Showing
from memory.reviews import deciding, showing
from memory.reviews.case import Case


class AboutCells(ReviewKind):
    def changes_since(self, seen: Mapping[str, int], now: Showing) -> list[str]:
        return showing.changes_since(seen, now)


class CellReview(AboutCells):
    """All of these put a proposed state of one cell before a person. They differ in how it got there."""

    outcomes = {
        "replace": "Replaced. The new rule is in force, and the old one is superseded.",
        "keep_both": "Kept. The rules are in force together.",
        "approve": "Approved.",
        "reject": "Rejected. Nothing changes for agents.",
    }

    def show(self, review: Review) -> Showing:
        return showing.show(Case.of(review))

    def decide(self, review: Review, decision: Decision) -> None:
        deciding.decide(review, decision)

    def amend(self, review: Review, decision: Decision) -> None:
        deciding.amend(review, decision)
