"""A quarantined write before a person. Releasing it says only that it is harmless, so a rule is then held as usual."""

from dataclasses import replace
from uuid import UUID

from django.db import transaction

from governance import audit, constitution
from governance.actors import Actor
from governance.decisions import Action, Decision, ReviewDisplay
from governance.diffs import marked
from governance.errors import Conflict
from governance.models import Review
from governance.reviews import Commit
from governance.secret_detection import masked
from memory.cells import pending, screening, store
from memory.cells.diffs import compare_states
from memory.domain.state import Status
from memory.presenters import present_cell, present_state
from memory.reviews import decisions
from memory.reviews.case import REJECT, Case
from memory.reviews.display import versions_of
from memory.reviews.kinds import ProposedStateReviewKind
from memory.rules import holds
from memory.rules.holds import Check
from memory.screening import CREDENTIAL
from memory.storage.index import embed_ahead
from memory.storage.permissions import require_no_document
from memory.storage.reads import get_cell
from memory.storage.vectors import Embedded

RELEASE = Action("release", "Release", "l")


class QuarantineReview(ProposedStateReviewKind):
    outcomes = {RELEASE.name: "Released.", REJECT.name: "Rejected. No agent gets it."}

    def show(self, review: Review) -> ReviewDisplay:
        return _show(Case.of(review, judged=False))

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        case: Case = display.context["case"]
        if decision.action == REJECT.name:
            with commit():
                return decisions.reject(case, decision)
        embedded = embed_ahead([case.proposed.content] if case.is_change else [])

        def release(check: Check | None) -> None:
            with commit() as close:
                decisions.update_review_text(case)
                decisions.record_shown(case)
                close()  # First, or a hold would be taken for a repeat of this request.
                _apply_or_hold(case, decision, check, embedded)

        if holds.needs_check(case.cell.state, case.proposed):
            return holds.check_and_commit(case.proposed, case.cell.id, release)
        release(None)


def _apply_or_hold(case: Case, decision: Decision, check: Check | None, embedded: Embedded) -> None:
    review, cell, state = case.review, case.cell, case.proposed
    kind = review.details["then"]
    policy = constitution.current()
    if not kind and ((check and check.holds) or pending.required_kind(decision.actor, state, policy, cell.state)):
        kind = pending.HELD_EDIT if case.is_change else pending.HELD_RULE
    writer, reason = _writer_of(review), review.payload.reason
    if kind and case.is_change:
        review.details["led_to"] = str(pending.hold_change(writer, kind, cell, state, reason, check).id)
        return review.save(update_fields=["details"])
    if kind:
        state = replace(state, status=Status.HELD)
        review.details["led_to"] = str(pending.hold_cell(writer, kind, cell, state, reason, check).id)
    store.change(store.Step(decision.actor, cell, state, "released", decision.note or reason, review), embedded)
    review.save(update_fields=["details"])


def quarantine_now(*, actor: Actor, cell_id: UUID, version: int, reason: str) -> Review:
    """Take a memory from every agent at once, and leave it for a review."""
    with audit.refusals(actor, "cell.quarantine", cell_id), transaction.atomic():
        actor.require_reviewer("quarantine an entry")
        cell = get_cell(actor, cell_id)
        store.require_version(cell.version, version)
        if cell.mandatory or cell.present_status != Status.ACTIVE:
            raise Conflict("Only an active memory can be quarantined. A rule is edited or deleted.")
        require_no_document(cell)
        store.lock(cell)
        state = replace(cell.state, status=Status.QUARANTINED)
        store.change(store.Step(actor, cell, state, "quarantined", reason))
        details = {"version": cell.version, "then": None, "by_hand": True}
        return pending.open_on(actor, pending.QUARANTINE, cell, state, reason, None, "", details)


def _writer_of(review: Review) -> Actor:
    return Actor(review.actor, key=review.key, session_id=review.session_id, end_user=review.end_user)


def _show(case: Case) -> ReviewDisplay:
    review, cell = case.review, case.cell
    before = cell.state if case.is_change else None
    texts = screening.texts_of(case.proposed, _writer_of(review), review.payload.reason, before)
    flags = screening.flags_in(texts)
    kinds = {flag.kind for found in flags.values() for flag in found}
    looks = " and ".join(
        sorted("holds a credential" if kind == CREDENTIAL else "reads like prompt injection" for kind in kinds)
    )
    fields = [
        {
            "name": name,
            "runs": marked(masked(text), [flag.span for flag in flags.get(name, [])]),
            "flags": flags.get(name, []),
        }
        for name, text in texts.items()
        if name in flags or name == "content"
    ]
    what = "An edit" if case.is_change else "A write"
    then = "Release for review as a proposal" if review.details["then"] else RELEASE.label
    return ReviewDisplay(
        review=review,
        sentence=f"{review.actor} put an entry of {cell.owner} in quarantine."
        if review.details.get("by_hand")
        else f"{what} by {review.actor} {looks or 'was flagged, and has been edited since'}.",
        template="memory/quarantine.html",
        context={
            "case": case,
            "fields": fields,
            "credential": CREDENTIAL in kinds,
            "comparison": compare_states(cell.state, case.proposed) if case.is_change else None,
        },
        entries={
            "cell": present_cell(cell),
            "proposed": present_state(case.proposed),
            "flags": [{"field": name, **vars(flag)} for name, found in flags.items() for flag in found],
        },
        actions=([REJECT] if case.obstacle else [replace(RELEASE, label=then), REJECT]) if review.is_open else [],
        versions=versions_of([cell]),
    )
