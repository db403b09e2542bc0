"""A cell that was altered outside OpenMemo, before a person."""

from dataclasses import replace

from governance.decisions import Action, Decision, ReviewDisplay
from governance.models import Review
from governance.reviews import Commit, ReviewKind
from memory.cells import store
from memory.cells.diffs import compare_states
from memory.domain.state import Status
from memory.models import Cell
from memory.presenters import present_cell, present_state
from memory.reviews.display import versions_of
from memory.reviews.flags import DELETE
from memory.reviews.kinds import CellReviewKind
from memory.storage.integrity import last_verified

RESTORE = Action("restore", "Restore the last verified version", "a", "primary")


class AlteredReview(CellReviewKind):
    outcomes = {RESTORE.name: "Restored.", DELETE.name: "Deleted. Its history is kept."}

    may_make_a_rule = True
    undo = ReviewKind.undo

    def is_moot(self, review: Review, subject: Cell) -> bool:
        return not subject.withheld

    def show(self, review: Review) -> ReviewDisplay:
        cell = Cell.objects.with_related().get(pk=review.subject_id)
        good = last_verified(cell)
        found = replace(cell.state, content=review.payload.content) if not review.is_open else cell.state
        effect = "Agents get its last verified version." if good and good.mandatory else "It is withheld from agents."
        return ReviewDisplay(
            review=review,
            sentence=f"This entry was altered outside OpenMemo. {effect if review.is_open else ''}".strip(),
            template="memory/altered.html",
            context={
                "cell": cell,
                "good": good,
                "comparison": compare_states(good.as_cell().state if good else found, found),
            },
            entries={"cell": present_cell(cell)} | ({"proposed": present_state(good.as_cell().state)} if good else {}),
            actions=([RESTORE, DELETE] if good else [DELETE]) if review.is_open else [],
            versions=versions_of([cell]),
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        cell, good = display.context["cell"], display.context["good"]
        state, change = good.as_cell().state if good else cell.state, "restored"
        if decision.action == DELETE.name:
            state, change = replace(state, status=Status.DELETED), "deleted"
        if good:
            cell.owner = good.owner
        reason = decision.note or "It had been altered."
        with commit():
            store.change(store.Step(decision.actor, cell, state, change, reason, display.review))
