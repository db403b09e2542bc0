"""A rule that names something which has gone, before a person: still true, edit, or retire."""

from codeindex import references
from codeindex.reviews import EDIT, RETIRE, STILL_TRUE, text_decided
from governance.decisions import Decision, ReviewDisplay
from governance.models import Review
from governance.reviews import Commit
from governance.secret_detection import masked
from memory.cells.edits import Edit
from memory.models import Cell
from memory.presenters import present_cell
from memory.reviews.display import versions_of
from memory.reviews.kinds import CellReviewKind
from memory.rules import owners
from memory.storage.reads import cell_at_version


class DeadReferenceReview(CellReviewKind):
    outcomes = {
        STILL_TRUE.name: "Confirmed as it stands.",
        EDIT.name: "Edited. If the new text is held, it waits in this queue.",
        RETIRE.name: "Retired. Its history is kept.",
    }

    def is_moot(self, review: Review, subject: Cell) -> bool:
        return references.is_moot(review, subject)

    def close_if_moot(self, review: Review) -> None:
        references.close_if_moot(review)

    def show(self, review: Review) -> ReviewDisplay:
        if not review.is_open and "version" in review.details:
            rule = cell_at_version(review.subject_id, review.details["version"])
        else:
            rule = Cell.objects.with_related().get(pk=review.subject_id)
        names = list(map(masked, references.raised_in(review, rule)))
        return ReviewDisplay(
            review=review,
            sentence=f"A rule names {' and '.join(names) or 'something'}, which went from the code.",
            template="codeindex/dead_reference.html",
            context={"cell": rule},
            entries={"cell": present_cell(rule), "dead": names},
            actions=[STILL_TRUE, EDIT, RETIRE] if review.is_open else [],
            versions=versions_of([rule]),
            owners=owners.owners_of([rule])[0],
            editable_text=rule.content,
            editing="Edit the text",
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        review, rule = display.review, display.context["cell"]
        state = rule.state.changed({"content": text_decided(rule, decision)})
        review.details["version"] = rule.version
        reason = decision.note or "Something that it names went from the code."
        edit = Edit(decision.actor, rule.id, reason, None, review=review, commit=commit)
        if decision.action == RETIRE.name:
            edit.delete(rule)
        elif decision.action == EDIT.name:
            edit.apply(rule, state, "edited", screened=rule.state)
