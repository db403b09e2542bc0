"""An entry that its reader believes to be wrong, before a person."""

from uuid import UUID

from django.db import transaction

from governance import reviews
from governance.actors import Actor
from governance.credentials import unmasked
from governance.errors import Invalid, Stale
from governance.idempotency import Attempt
from governance.models import Review
from governance.models.history import digest_of
from governance.reviews import Action, Decision, Showing
from memory.cells import pending, store
from memory.cells.edits import Edit, whatever_the_version
from memory.cells.outcomes import Outcome
from memory.models import Cell
from memory.presenters import present_cell
from memory.reviews.display import versions_of
from memory.reviews.kinds import AboutCells
from memory.storage.reads import get_cell

CORRECT = Action("correct", "Save the corrected text", "c")
DELETE = Action("delete", "Delete the entry", "d", "danger")
DISMISS = Action("dismiss", "Keep it as it is", "x", declines=True)


def flag_cell(*, actor: Actor, cell_id: UUID, reason: str, idempotency_key: str | None = None) -> Outcome:
    """The entry stays as it is until a person decides."""
    edit = Edit(actor, cell_id, reason, Attempt.of(idempotency_key, "flag", cell_id, reason))

    @transaction.atomic
    def perform() -> Outcome:
        actor.require_writer()
        cell = get_cell(actor, cell_id)
        store.lock(cell)
        fingerprint = digest_of([pending.FLAG, cell.id, cell.content_hash])
        if earlier := pending.earlier_request(actor, fingerprint):
            return edit.recorded(Outcome.under_review("duplicate", cell, earlier))
        review = pending.open_on(actor, pending.FLAG, cell, cell.state, reason, None, fingerprint, {})
        reviews.require_room(actor, pending.REQUESTS)
        return edit.recorded(Outcome.under_review("flagged", cell, review))

    return edit.run("cell.flag", lambda: whatever_the_version(perform))


class FlagReview(AboutCells):
    rejection = DISMISS.name
    outcomes = {
        CORRECT.name: "Corrected.",
        DELETE.name: "Deleted. Its history is kept.",
        DISMISS.name: "Kept as it is.",
    }

    def show(self, review: Review) -> Showing:
        cell = Cell.objects.whole().get(pk=review.subject_id)
        who = f"The agent {review.actor}" if review.actor.is_agent else str(review.actor)
        return Showing(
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

    def decide(self, review: Review, decision: Decision) -> None:
        showing = self.show(review)
        reviews.confirm(showing, decision.token)
        reviews.require_offered(decision.action, showing.actions)
        cell, actor = showing.context["cell"], decision.actor
        content = cell.content if decision.content is None else unmasked(decision.content, cell.content)
        if (content != cell.content) != (decision.action == CORRECT.name):
            raise Invalid(content="To correct the entry, edit its text and then save it. Otherwise leave the text.")

        def close() -> None:
            if not reviews.lock(review):
                raise Stale("Someone else has just decided this.")
            status = Review.Status.REJECTED if decision.action == DISMISS.name else Review.Status.APPROVED
            reviews.close(review, actor, status, action=decision.action, note=decision.note)

        edit = Edit(
            actor, cell.id, decision.note or "It was flagged as wrong.", None, review=review, close_review=close
        )
        if decision.action == CORRECT.name:
            edit.apply(cell, cell.state.changed({"content": content}), "edited", screened=cell.state)
        elif decision.action == DELETE.name:
            edit.delete(cell)
        else:
            with transaction.atomic():
                store.lock(cell)
                close()
