from collections.abc import Mapping

from governance.actors import Actor
from governance.models import Review
from governance.reviews import Decision, ReviewKind, Showing
from memory.reviews import decisions, display
from memory.reviews import undo as undoing
from memory.reviews.case import REJECT, Case


class AboutCells(ReviewKind):
    def changes_since(self, seen: Mapping[str, int], now: Showing) -> list[str]:
        return display.changes_since(seen, now)

    def undo(self, review: Review, actor: Actor, reason: str) -> None:
        undoing.undo(review, actor, reason)


class CellReview(AboutCells):
    """All of these put a proposed state of one cell before a person. They differ in how it got there."""

    rejection = REJECT.name
    outcomes = {
        "replace": "Replaced. The new rule is in force, and the old one is superseded.",
        "replace_sentence": "Replaced. The new rule is in force, and so is the rest of the old one.",
        "keep_both": "Kept. The rules are in force together.",
        "approve": "Approved.",
        "reject": "Rejected. Nothing changes for agents.",
    }

    def show(self, review: Review) -> Showing:
        return display.show(Case.of(review))

    def decide(self, review: Review, decision: Decision) -> None:
        decisions.decide(review, decision)

    def reject(self, review: Review, actor: Actor, note: str) -> None:
        decisions.reject_unjudged(review, actor, note)

    def amend(self, review: Review, decision: Decision) -> None:
        decisions.amend(review, decision)
