"""An exception whose general rule has changed, before a person. It stays in force until they decide."""

from dataclasses import replace

from governance import reviews
from governance.decisions import Action, Decision, ReviewDisplay
from governance.models import Review
from governance.reviews import Commit
from memory.cells import store
from memory.cells.diffs import compare_states
from memory.domain.state import Status
from memory.models import Cell
from memory.presenters import present_cell
from memory.reviews.display import versions_of
from memory.reviews.kinds import CellReviewKind
from memory.rules import owners
from memory.storage.reads import all_versions

KEEP = Action("keep", "The exception still stands", "a", "primary")
END = Action("end", "End the exception", "d", "danger", status=Review.Status.REJECTED)


class OverrideReview(CellReviewKind):
    outcomes = {KEEP.name: "Confirmed.", END.name: "Ended. The general rule holds there again."}

    def is_moot(self, review: Review, subject: Cell) -> bool:
        rule = review.details["rule"]
        stands = subject.state.in_force and rule in subject.state.overrides
        return not (stands and Cell.objects.in_force().filter(pk=rule).exists())

    def close_if_moot(self, review: Review) -> None:
        if self.is_moot(review, Cell.objects.get(pk=review.subject_id)):
            reviews.close_as_moot(review)

    def show(self, review: Review) -> ReviewDisplay:
        cell, rule = (Cell.objects.with_related().get(pk=id) for id in (review.subject_id, review.details["rule"]))
        before = all_versions().filter(cell=rule, number=review.details["since"] or 0).first()
        own, granting = owners.owners_of([cell, rule])
        did = "changed a rule that has" if before else "approved a rule that takes over"
        return ReviewDisplay(
            review=review,
            sentence=f"{review.actor} {did} an exception.",
            template="memory/override.html",
            context={
                "cell": cell,
                "rule": rule,
                "comparison": before and compare_states(before.as_cell().state, rule.state),
            },
            entries={"cell": present_cell(cell), "conflicts": [present_cell(rule)]},
            actions=[KEEP, END] if review.is_open else [],
            versions=versions_of([cell, rule]),
            owners=granting or own,
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        cell, reason = display.context["cell"], decision.note or "Its general rule changed."
        ending = decision.action == END.name
        state, change = (replace(cell.state, status=Status.DELETED), "deleted") if ending else (cell.state, "confirmed")
        with commit():
            store.change(store.Step(decision.actor, cell, state, change, reason, display.review))
