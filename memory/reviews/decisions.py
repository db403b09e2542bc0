"""Carrying out a reviewer's decision on a cell."""

from contextlib import AbstractContextManager
from dataclasses import replace

from governance import audit
from governance.decisions import Decision
from governance.errors import Conflict, Invalid
from governance.models import Review
from governance.reviews import Commit, Moved
from governance.secret_detection import refuse_credentials, unmasked
from memory.cells import pending, store
from memory.domain.state import CellState, Status
from memory.models import AcceptedPair, Cell
from memory.reviews.case import KEEP_BOTH, OVERRIDE, REPLACE, REPLACE_SENTENCE, Case
from memory.rules import holds
from memory.storage import rulebook
from memory.storage.index import embed_ahead
from memory.storage.vectors import Embedded


def amend(shown: Case, decision: Decision, locked: AbstractContextManager[None]) -> None:
    """Save the reviewer's text in place of the proposed one."""
    review = shown.review
    changes = {} if decision.content is None else {"content": _reviewers_text(shown, decision.content)}
    state = shown.proposed.changed(changes)
    if state.content == shown.proposed.content:
        return
    embedded = embed_ahead([] if shown.is_change else [state.content])
    with locked:
        if not shown.is_change:
            held = replace(state, status=Status.HELD)
            store.change(store.Step(decision.actor, shown.cell, held, "edited", decision.note, review), embedded)
        update_review_text(replace(shown, proposed=state))
        review.revision, review.amended_by = review.revision + 1, decision.actor.principal
        review.save(update_fields=["revision", "amended_by", "payload", "details"])
        audit.record(decision.actor, "review.amend", review.id, review.payload, kind=review.kind)


def _reviewers_text(shown: Case, content: str) -> str:
    refuse_credentials(content)
    return unmasked(content, shown.proposed.content)


def with_reviewer_text(shown: Case, content: str | None) -> Case:
    """Return the case with the reviewer's text. Raises Conflict if that clashes with a rule that was not shown."""
    if content is None or content == shown.proposed.content:
        return shown
    final = shown.with_text(_reviewers_text(shown, content))
    seen = {finding.rule for finding in shown.blocking}
    if any(finding.rule not in seen for finding in final.blocking):
        raise Conflict(
            "The edited text clashes with a rule that this review did not show. "
            "Save the edit first, to see them side by side.",
            code="new_conflict",
        )
    return final


def approve(shown: Case, decision: Decision, commit: Commit) -> None:
    """Apply the proposal, judged outside the transaction. Raises Moved if the rule book has changed meanwhile."""
    final = with_reviewer_text(shown, decision.content)
    embedded = embed_ahead([final.proposed.content, *_remainders(shown, final, decision).values()])
    with commit():
        revision = rulebook.revision()
        if any(case.check and case.check.revision != revision for case in (shown, final)):
            raise Moved
        _put_in_force(shown, final, decision, embedded)


def _put_in_force(shown: Case, final: Case, decision: Decision, embedded: Embedded) -> None:
    actor, review, cell = decision.actor, shown.review, shown.cell
    update_review_text(final)
    record_shown(shown)
    kept = [finding.rule for finding in final.blocking if decision.action == KEEP_BOTH.name]
    # What was asked to be overridden counts only if that is what was granted.
    state, replaced = replace(final.proposed, overrides=()) if final.check else final.proposed, list[Cell]()
    if decision.action == OVERRIDE.name:
        kept, replaced, state = _as_exception(shown, final, decision)
    elif decision.action in (REPLACE.name, REPLACE_SENTENCE.name):
        kept, replaced = _kept_and_replaced(shown, final, decision)
    remainders = _remainders(shown, final, decision)
    carried = [
        rule for rule in final.carried if rule in kept or {*rule.state.overrides} & {str(old.id) for old in replaced}
    ]
    state = state.changed({"owners": state.owners or [name for rule in replaced for name in rule.state.owners]})
    for rule in replaced:  # Unchanged since they were shown: the rule book is locked.
        if rule in remainders:
            trimmed, reason = replace(rule.state, content=remainders[rule]), "A sentence was replaced in review."
            store.change(store.Step(actor, rule, trimmed, "edited", decision.note or reason, review), embedded)
        else:
            store.supersede(actor, rule, cell, decision.note or "Replaced in review.", review)
    digests = {holds.pair_digest(state.content, rule.content) for rule in kept if rule not in carried}
    pairs = [AcceptedPair(digest=digest, review=review) for digest in digests]
    AcceptedPair.objects.bulk_create(pairs, ignore_conflicts=True)
    if state.difference_from(cell.state):
        change = "deleted" if state.status == Status.DELETED else "approved"
        reason = decision.note or review.payload.reason or "Approved in review."
        store.change(store.Step(actor, cell, state, change, reason, review), embedded)
    _carry_over(carried, cell, decision, review)


def _carry_over(exceptions: list[Cell], rule: Cell, decision: Decision, review: Review) -> None:
    """Make its rivals' exceptions a new rule's too, and ask whether they still stand."""
    for exception in exceptions:
        state = exception.state.changed({"overrides": [*exception.state.overrides, rule.id]})
        store.change(store.Step(decision.actor, exception, state, "edited", "A new general rule came.", review))
    if exceptions:
        review.details["carried"] = [str(exception.id) for exception in exceptions]
        pending.open_on_exceptions(decision.actor, rule, since=None)


def _as_exception(shown: Case, final: Case, decision: Decision) -> tuple[list[Cell], list[Cell], CellState]:
    """Return the rivals that are kept, the earlier exceptions that are replaced, and the exception."""
    if not (decision.note.strip() or shown.review.payload.reason.strip()):
        raise Invalid(note="An exception needs a reason. Say why the general rule should not hold there.")
    if not {*decision.keep} <= {rule.id for rule in shown.rivals}:
        raise Invalid(keep="Only a rule that this would override can be kept.")
    if not (general := [rule for rule in shown.overridden if rule.id not in decision.keep]):
        raise Invalid(keep="That leaves nothing to override. Choose to keep them all instead.")
    shown.review.details["kept"] = sorted(map(str, decision.keep))
    kept = [rule for rule in shown.rivals if rule.id in decision.keep]
    until = {"expires_at": decision.expires_at} if decision.expires_at else {}
    # An exception to an exception is one to the rule above too, which comes back when the first one ends.
    above = Cell.objects.in_force().filter(pk__in=[id for rule in general for id in rule.state.overrides])
    state = final.proposed.changed({"overrides": list({rule.id for rule in (*general, *above)}), **until})
    return kept, [rule for rule in shown.rivals if rule not in (*kept, *general)], state


def _remainders(shown: Case, final: Case, decision: Decision) -> dict[Cell, str]:
    if decision.action != REPLACE_SENTENCE.name:
        return {}
    if final.remainders != shown.remainders:
        raise Conflict(
            "The edited text clashes with other sentences than this review showed. Save the edit first.",
            code="new_conflict",
        )
    return {rule: trimmed.text for rule, trimmed in shown.remainders.items()}


def _kept_and_replaced(shown: Case, final: Case, decision: Decision) -> tuple[list[Cell], list[Cell]]:
    """An edit can change which rules are rivals. None is superseded that the new rule does not cover."""
    if final.uncovered:
        raise Conflict(
            "The edited text contradicts a rule that reaches further than it does, so it cannot replace that rule.",
            code="new_conflict",
        )
    rivals = dict.fromkeys([*final.rivals, *(rule for rule in shown.rivals if rule not in shown.uncovered)])
    if not {*decision.keep} <= {rule.id for rule in rivals}:
        raise Invalid(keep="Only a rule that this would replace can be kept.")
    if not (replaced := [rule for rule in rivals if rule.id not in decision.keep]):
        raise Invalid(keep="That leaves nothing to replace. Choose to keep them all instead.")
    shown.review.details["kept"] = sorted(map(str, decision.keep))
    return [rule for rule in rivals if rule not in replaced], replaced


def reject(shown: Case, decision: Decision) -> None:
    update_review_text(shown)
    record_shown(shown)
    if not shown.is_change:
        state = replace(shown.cell.state, status=Status.REJECTED)
        store.change(store.Step(decision.actor, shown.cell, state, "rejected", decision.note, shown.review))


def update_review_text(case: Case) -> None:
    """Point the review at the text as it now stands. The audit log keeps pointing at the earlier one."""
    review = case.review
    if case.is_change and case.proposed.content != case.cell.content:
        review.details["changes"]["content"] = None
    if case.proposed.content != review.payload.content:
        review.payload = pending.payload_of(review.subject_id, case.proposed, review.payload.reason)


def record_shown(shown: Case) -> None:
    """Note in the review what the reviewer saw, so that it can be shown again once closed."""
    beside = [[str(finding.rule.id), finding.rule.version, finding.cause] for finding in shown.blocking]
    shown.review.details |= {"decided_on": shown.cell.version, "beside": beside, "kept": [], "carried": []}
