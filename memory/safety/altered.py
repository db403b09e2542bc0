"""A cell that was altered outside OpenMemo, before a person."""

from dataclasses import replace

from django.db import transaction

from governance import reviews
from governance.errors import Stale
from governance.models import Review
from governance.reviews import Action, Decision, ReviewKind, Showing
from memory.cells import store
from memory.cells.diffs import compare_states
from memory.domain.state import Status
from memory.models import Cell
from memory.presenters import present_cell, present_state
from memory.reviews.display import versions_of
from memory.reviews.kinds import AboutCells
from memory.storage.integrity import last_verified

RESTORE = Action("restore", "Restore the last verified version", "a", "primary")
DELETE = Action("delete", "Delete the entry", "d", "danger")


class AlteredReview(AboutCells):
    outcomes = {RESTORE.name: "Restored.", DELETE.name: "Deleted. Its history is kept."}

    undo = ReviewKind.undo

    def show(self, review: Review) -> Showing:
        cell = Cell.objects.whole().get(pk=review.subject_id)
        good = last_verified(cell)
        found = replace(cell.state, content=review.payload.content) if not review.is_open else cell.state
        meanwhile = (
            "Agents get its last verified version." if good and good.mandatory else "It is withheld from agents."
        )
        return Showing(
            review=review,
            sentence=f"This entry was altered outside OpenMemo. {meanwhile if review.is_open else ''}".strip(),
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

    def decide(self, review: Review, decision: Decision) -> None:
        showing = self.show(review)
        reviews.confirm(showing, decision.token)
        reviews.require_offered(decision.action, showing.actions)
        cell, good = showing.context["cell"], showing.context["good"]
        state = good.as_cell().state if good else cell.state
        with transaction.atomic():
            store.lock(cell, touches_rules=True)
            if not reviews.lock(review):
                raise Stale("Someone else has just decided this.")
            if good:
                cell.owner = good.owner
            if decision.action == DELETE.name:
                state = replace(state, status=Status.DELETED)
            change = "deleted" if decision.action == DELETE.name else "restored"
            store.change(
                store.Step(decision.actor, cell, state, change, decision.note or "It had been altered.", review)
            )
            reviews.close(review, decision.actor, Review.Status.APPROVED, action=decision.action, note=decision.note)
