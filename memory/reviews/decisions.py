"""Carrying out a reviewer's decision on a cell."""

from collections.abc import Callable
from dataclasses import replace

from django.db import transaction

from governance import audit, reviews
from governance.actors import Actor
from governance.credentials import refuse_credentials, unmasked
from governance.errors import Conflict, Stale
from governance.models import Review
from governance.reviews import Decision
from memory.cells import pending, store
from memory.domain.state import Status
from memory.models import AcceptedPair, Cell
from memory.reviews.case import KEEP_BOTH, REJECT, REPLACE, REPLACE_SENTENCE, Case
from memory.reviews.display import show
from memory.rules import holds
from memory.storage import book
from memory.storage.index import embed_ahead
from memory.storage.vectors import Embedded


def decide(review: Review, decision: Decision) -> None:
    def prepare(shown: Case) -> Callable[[], None]:
        if decision.action == REJECT.name:
            return lambda: reject(shown, decision)
        final = edited(shown, decision.content)
        reviews.require_offered(decision.action, list(dict.fromkeys(shown.actions + final.actions)))
        embedded = embed_ahead([final.proposed.content, *_remainders(shown, final, decision).values()])
        return lambda: approve(shown, final, decision, embedded)

    on_what_was_shown(review, decision, prepare)


def reject_unjudged(review: Review, actor: Actor, note: str) -> None:
    """No conflict bears on a rejection, and a hundred of them should not wait for the judge."""
    case = Case.of(review, judged=False)
    reviews.require_open(review)
    with transaction.atomic():
        store.lock(case.cell, touches_rules=True)
        if not reviews.lock(review):
            raise Stale("Someone else has just decided or edited this.")
        reject(case, Decision(actor, REJECT.name, "", note))


def amend(review: Review, decision: Decision) -> None:
    def prepare(shown: Case) -> Callable[[], None]:
        state = shown.proposed.changed(
            {} if decision.content is None else {"content": reviewers_text(shown, decision.content)}
        )
        embedded = embed_ahead([] if shown.is_change else [state.content])

        def commit() -> None:
            if state.content == shown.proposed.content:
                return
            if not shown.is_change:
                held = replace(state, status=Status.HELD)
                store.change(store.Step(decision.actor, shown.cell, held, "edited", decision.note, review), embedded)
            take_text(replace(shown, proposed=state))
            review.revision, review.amended_by = review.revision + 1, decision.actor.principal
            review.save(update_fields=["revision", "amended_by", "payload", "details"])
            audit.record(decision.actor, "review.amend", review.id, review.payload, kind=review.kind)

        return commit

    on_what_was_shown(review, decision, prepare)


def on_what_was_shown(review: Review, decision: Decision, prepare: Callable[[Case], Callable[[], None]]) -> None:
    """Judge outside the transaction; commit under the locks only if nothing has moved since."""
    for _ in range(holds.TRIES):
        revision = book.revision()
        shown = Case.of(review)
        reviews.confirm(show(shown), decision.token)
        commit = prepare(shown)
        with transaction.atomic():
            unmoved = book.lock() == revision and store.locked_version(shown.cell) == shown.cell.version
            if unmoved and reviews.lock(review):
                return commit()
        review.refresh_from_db()
    raise Stale("The rules kept changing while this was checked, so nothing was decided. Try again.")


def reviewers_text(shown: Case, content: str) -> str:
    refuse_credentials(content)
    return unmasked(content, shown.proposed.content)


def edited(shown: Case, content: str | None) -> Case:
    if content is None or content == shown.proposed.content:
        return shown
    final = shown.with_text(reviewers_text(shown, content))
    seen = {finding.rule for finding in shown.blocking}
    if any(finding.rule not in seen for finding in final.blocking):
        raise Conflict(
            "The edited text clashes with a rule that this review did not show. "
            "Save the edit first, to see them side by side.",
            code="new_conflict",
        )
    return final


def approve(shown: Case, final: Case, decision: Decision, embedded: Embedded) -> None:
    actor, review, cell = decision.actor, shown.review, shown.cell
    take_text(final)
    remember(shown)
    kept = [finding.rule for finding in final.blocking]
    if decision.action in (REPLACE.name, REPLACE_SENTENCE.name):
        remainders = _remainders(shown, final, decision)
        for rule in replaced(shown, final):  # Unchanged since they were shown: the rule book is locked.
            if rule in remainders:
                state, reason = replace(rule.state, content=remainders[rule]), "A sentence was replaced in review."
                store.change(store.Step(actor, rule, state, "edited", decision.note or reason, review), embedded)
            else:
                store.supersede(actor, rule, cell, decision.note or "Replaced in review.", review)
    elif decision.action == KEEP_BOTH.name:
        digests = {holds.pair_digest(final.proposed.content, rule.content) for rule in kept}
        pairs = [AcceptedPair(digest=digest, review=review) for digest in digests]
        AcceptedPair.objects.bulk_create(pairs, ignore_conflicts=True)
    if final.proposed.difference_from(cell.state):
        change = "deleted" if final.proposed.status == Status.DELETED else "approved"
        reason = decision.note or review.payload.reason or "Approved in review."
        store.change(store.Step(actor, cell, final.proposed, change, reason, review), embedded)
    reviews.close(review, actor, Review.Status.APPROVED, action=decision.action, note=decision.note)


def _remainders(shown: Case, final: Case, decision: Decision) -> dict[Cell, str]:
    if decision.action != REPLACE_SENTENCE.name:
        return {}
    if final.remainders != shown.remainders:
        raise Conflict(
            "The edited text clashes with other sentences than this review showed. Save the edit first.",
            code="new_conflict",
        )
    return shown.remainders


def replaced(shown: Case, final: Case) -> list[Cell]:
    """An edit can change which rules are rivals. None is superseded that the new rule does not cover."""
    if final.uncovered:
        raise Conflict(
            "The edited text contradicts a rule that reaches further than it does, so it cannot replace that rule.",
            code="new_conflict",
        )
    return list(dict.fromkeys([*final.rivals, *(rule for rule in shown.rivals if rule not in shown.uncovered)]))


def reject(shown: Case, decision: Decision) -> None:
    take_text(shown)
    remember(shown)
    if not shown.is_change:
        state = replace(shown.cell.state, status=Status.REJECTED)
        store.change(store.Step(decision.actor, shown.cell, state, "rejected", decision.note, shown.review))
    reviews.close(shown.review, decision.actor, Review.Status.REJECTED, action=REJECT.name, note=decision.note)


def take_text(case: Case) -> None:
    """Point the review at the text as it now stands. The audit log keeps pointing at the earlier one."""
    review = case.review
    if case.is_change and case.proposed.content != case.cell.content:
        review.details["changes"]["content"] = None
    if case.proposed.content != review.payload.content:
        review.payload = pending.payload_of(review.subject_id, case.proposed, review.payload.reason)


def remember(shown: Case) -> None:
    """What the reviewer saw, so that the closed review can show it again."""
    beside = [[str(each.rule.id), each.rule.version, each.cause] for each in shown.blocking]
    shown.review.details |= {"decided_on": shown.cell.version, "beside": beside}
