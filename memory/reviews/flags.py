"""An entry that its reader believes to be wrong, before a person."""

from uuid import UUID

from django.db import transaction

from governance import access, reviews
from governance.actors import Actor
from governance.decisions import Action, Decision, ReviewDisplay
from governance.errors import Invalid
from governance.idempotency import Attempt
from governance.models import Review
from governance.reviews import Commit
from governance.secret_detection import unmasked
from memory.cells import pending, store
from memory.cells.edits import Edit, retry_on_stale
from memory.cells.outcomes import Outcome
from memory.domain.state import LIVE
from memory.models import Cell
from memory.presenters import present_cell
from memory.reviews.display import versions_of
from memory.reviews.kinds import CellReviewKind
from memory.storage.reads import get_cell

CORRECT = Action("correct", "Save the corrected text", "c")
DELETE = Action("delete", "Delete the entry", "d", "danger")
DISMISS = Action("dismiss", "Keep it as it is", "x", declines=True, status=Review.Status.REJECTED)


def flag_cell(*, actor: Actor, cell_id: UUID, reason: str, idempotency_key: str | None = None) -> Outcome:
    """Open a review of an entry that is said to be wrong. The entry stays as it is until a person decides."""
    edit = Edit(actor, cell_id, reason, Attempt.of(idempotency_key, "flag", cell_id, reason))

    @transaction.atomic
    def perform() -> Outcome:
        actor.require_proposer()
        cell = get_cell(actor, cell_id)
        access.require_same_end_user(actor, cell.end_user_id)
        store.lock(cell)
        if earlier := pending.earlier_request(actor, pending.flag_fingerprint(cell)):
            return edit.recorded(Outcome.under_review("duplicate", cell, earlier))
        review = pending.open_flag(actor, cell, reason)
        reviews.require_queue_capacity(actor, pending.REQUESTS)
        return edit.recorded(Outcome.under_review("flagged", cell, review))

    return edit.run("cell.flag", lambda: retry_on_stale(perform))


class FlagReview(CellReviewKind):
    rejection = DISMISS.name
    outcomes = {
        CORRECT.name: "Corrected.",
        DELETE.name: "Deleted. Its history is kept.",
        DISMISS.name: "Kept as it is.",
    }

    def is_moot(self, review: Review, subject: Cell) -> bool:
        return subject.present_status not in LIVE or subject.content != review.payload.content

    def show(self, review: Review) -> ReviewDisplay:
        cell = Cell.objects.with_related().get(pk=review.subject_id)
        who = f"The agent {review.actor}" if review.actor.is_agent else str(review.actor)
        return ReviewDisplay(
            review=review,
            sentence=f"{who} says that {'a rule' if cell.mandatory else 'an entry'} is wrong.",
            template="memory/flag.html",
            context={"cell": cell},
            entries={"cell": present_cell(cell)},
            actions=[CORRECT, DELETE, DISMISS] if review.is_open else [],
            versions=versions_of([cell]),
            editable_text=cell.content,
            editing="Correct the text",
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        cell = display.context["cell"]
        content = cell.content if decision.content is None else unmasked(decision.content, cell.content)
        if (content != cell.content) != (decision.action == CORRECT.name):
            raise Invalid(content="To correct the entry, edit its text and then save it. Otherwise leave the text.")
        reason = decision.note or "It was flagged as wrong."
        edit = Edit(decision.actor, cell.id, reason, None, review=display.review, commit=commit)
        if decision.action == CORRECT.name:
            edit.apply(cell, cell.state.changed({"content": content}), "edited", screened=cell.state)
        elif decision.action == DELETE.name:
            edit.delete(cell)
