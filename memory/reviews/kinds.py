"""What all reviews of cells share, and the kinds that put a proposed state of a cell before a person."""

from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction

from governance import reviews
from governance.actors import Actor
from governance.decisions import Action, Decision, ReviewDisplay
from governance.errors import Stale
from governance.listings import Lister
from governance.models import Review
from governance.reviews import Commit, Moved, ReviewKind
from memory.cells import pending, store
from memory.models import Cell
from memory.reviews import decisions
from memory.reviews.case import REJECT, Case
from memory.reviews.display import changes_since, show, versions_of
from memory.reviews.listings import CellLister
from memory.reviews.undo import undo_decision
from memory.storage import rulebook
from memory.storage.integrity import withhold_if_altered


class CellReviewKind(ReviewKind):
    may_make_a_rule = False  # Whether a decision can turn a memory into a rule.
    lister: Lister = CellLister()

    def changes_since(self, seen: Mapping[str, int], now: ReviewDisplay) -> list[str]:
        return changes_since(seen, now)

    def lock_entries(self, review: Review, versions: Mapping[str, int]) -> bool:
        cells = Cell.objects.filter(pk__in=self.changeable_ids(review, versions))
        if self.may_make_a_rule or cells.filter(mandatory=True).exists():
            rulebook.lock()
        locked = cells.order_by("sequence").select_for_update(no_key=True).values_list("pk", "version")
        return all(versions[str(pk)] == version for pk, version in locked)

    def changeable_ids(self, review: Review, versions: Mapping[str, int]) -> list[str]:
        """The cells to lock. Rules that are only shown beside them are held still by the rule book's lock."""
        return [str(review.subject_id)]

    def undo(self, review: Review, actor: Actor, reason: str) -> None:
        undo_decision(review, actor, reason)


class ProposedStateReviewKind(CellReviewKind):
    rejection = REJECT.name
    may_make_a_rule = True

    def is_moot(self, review: Review, subject: Cell) -> bool:
        return pending.is_moot(review, subject)

    def close_if_moot(self, review: Review) -> None:
        if not self.is_moot(review, cell := Cell.objects.with_related().get(pk=review.subject_id)):
            return
        lapsed = cell.lapsed and not withhold_if_altered(cell)
        with suppress(Stale), transaction.atomic():
            if lapsed:  # Or it would stay held, with no review, if its expiry were put off.
                store.expire(cell)
            reviews.close_as_moot(review)
        review.refresh_from_db()
        if review.is_open:  # It, or its cell, changed meanwhile.
            self.close_if_moot(review)


class CellReview(ProposedStateReviewKind):
    """Held rules and edits, proposals and requests. They differ only in how they got here."""

    outcomes = {
        "replace": "Replaced. The new rule is in force, and the old one is superseded.",
        "replace_sentence": "Replaced. The new rule is in force, and so is the rest of the old one.",
        "override": "Granted. Where the exception holds, it takes the place of the general rule.",
        "keep_both": "Kept. The rules are in force together.",
        "approve": "Approved.",
        "reject": "Rejected. Nothing changes for agents.",
    }

    def show(self, review: Review) -> ReviewDisplay:
        return show(Case.of(review))

    def offered(self, display: ReviewDisplay, decision: Decision) -> list[Action]:
        """An edit that is sent with the decision may end a conflict, and so allow more."""
        if any(action.name == decision.action for action in display.actions):
            return display.actions
        return display.actions + decisions.with_reviewer_text(display.context["case"], decision.content).actions

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        if decision.action == REJECT.name:
            with commit():
                decisions.reject(display.context["case"], decision)
        else:
            decisions.approve(display.context["case"], decision, commit)

    def reject(self, review: Review, actor: Actor, note: str, ticket: str) -> None:
        """No conflict bears on a rejection, and a hundred of them should not wait for the judge."""
        self.close_if_moot(review)
        case, decision = Case.of(reviews.require_open(review), judged=False), Decision(actor, REJECT.name, "", note)
        reviews.require_as_listed(review, ticket)
        try:
            with self.commit_and_close(review, versions_of([case.cell]), decision, REJECT):
                decisions.reject(case, decision)
        except Moved:
            raise Stale("Someone else has just decided or edited this.") from None

    def amend(self, review: Review, decision: Decision) -> None:
        def attempt(display: ReviewDisplay) -> None:
            decisions.amend(display.context["case"], decision, self.commit_if_unchanged(review, display.versions))

        self.with_confirmed_display(review, decision.token, attempt)
