"""Opening reviews on cells. A new cell is stored as held; a change waits on its review alone."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from governance import payloads, reviews
from governance.actors import Actor
from governance.constitution import Constitution
from governance.extensions import REVIEW_KINDS
from governance.models import Payload, Review, Visibility
from governance.models.history import digest_of
from governance.sql import fetch
from governance.text import canonical_json
from memory.cells.subjects import concerning
from memory.domain.state import LIVE, CellState, Status
from memory.models import Cell
from memory.rules import owners
from memory.rules.holds import CONFLICT, Check
from memory.storage.encryption_keys import keys_of

HELD_RULE = "held_rule"
HELD_EDIT = "held_edit"
PROPOSAL = "proposal"
CHANGE_REQUEST = "change_request"
SHARED_WRITE = "shared_write"
FLAG = "flag"
QUARANTINE = "quarantine"
OVERRIDE_IN_DOUBT = "override_in_doubt"
PROPOSING_KINDS = (HELD_RULE, HELD_EDIT, PROPOSAL, CHANGE_REQUEST, SHARED_WRITE, QUARANTINE)
REQUESTS = (PROPOSAL, CHANGE_REQUEST, FLAG)  # An agent may have only so many open.
CHANGES_AND_FLAGS = Q(details__has_key="changes") | Q(kind=FLAG)  # What is asked of a cell that is already there.
RANK_OF_RULES, RANK_OF_OTHERS, RANK_OF_MEMORIES = 10, 50, 70
DEFERRED = "deferred"  # In a review's details: it is held only until the worker has had it judged.
IN_PAYLOAD = ("content", "metadata")


def required_kind(actor: Actor, state: CellState, policy: Constitution, old: CellState | None = None) -> str | None:
    """The review that a write needs, whatever it may conflict with."""
    if actor.can_review:
        if not old and owners.missing_for(actor, state):
            return PROPOSAL
        critical = state.is_critical_rule or (old and old.is_critical_rule)
        return (HELD_EDIT if old else HELD_RULE) if critical and policy.conflicts.second_approver else None
    if state.mandatory:
        return PROPOSAL
    if actor.is_person or (policy.conflicts.hold_shared_writes and state.visibility != Visibility.PRIVATE):
        return SHARED_WRITE
    return None


def earlier_request(actor: Actor, fingerprint: str) -> Review | None:
    """The same request, still waiting; or, from an agent, already turned down."""
    statuses = (
        [Review.Status.OPEN] if actor.can_review and not actor.is_sync else [Review.Status.OPEN, Review.Status.REJECTED]
    )
    return Review.objects.filter(actor=actor.principal, fingerprint=fingerprint, status__in=statuses).first()


def review_of(held: Cell) -> Review:
    proposals = Review.objects.filter(subject_id=held.id, kind__in=PROPOSING_KINDS)
    return proposals.exclude(details__has_key="changes").latest("created_at")


def hold_cell(
    actor: Actor, kind: str, cell: Cell, state: CellState, reason: str, check: Check | None, **details: Any
) -> Review:
    """Open a review of a new cell. A quarantine's `details` say what kind is due `then`, once it is released."""
    details["version"] = cell.version + 1
    return open_on(actor, kind, cell, state, reason, check, state.identity(cell.owner_id).hex, details)


def hold_change(
    actor: Actor, kind: str, cell: Cell, state: CellState, reason: str, check: Check | None, **details: Any
) -> Review:
    changes = state.difference_from(cell.state)
    fingerprint = digest_of([cell.id, state.identity(cell.owner_id), changes])
    # Text fields are only named here; their values are in the payload.
    recorded = {name: None if name in IN_PAYLOAD else value for name, value in changes.items()}
    details |= {"version": cell.version, "changes": json.loads(canonical_json(recorded))}
    return earlier_request(actor, fingerprint) or open_on(actor, kind, cell, state, reason, check, fingerprint, details)


def flag_fingerprint(cell: Cell) -> str:
    return digest_of([FLAG, cell.id, cell.content_hash])


def open_flag(actor: Actor, cell: Cell, reason: str) -> Review:
    return open_on(actor, FLAG, cell, cell.state, reason, None, flag_fingerprint(cell), {})


def open_on_exceptions(actor: Actor, rule: Cell, since: int | None) -> None:
    """Ask whether each exception still stands, now that its rule is no longer as at the version `since`."""
    waiting = Review.objects.open().filter(kind=OVERRIDE_IN_DOUBT, details__rule=str(rule.id)).values("subject_id")
    for exception in Cell.objects.exceptions_to([rule.id]).exclude(pk__in=waiting).with_related():
        reviews.open_review(
            actor,
            scope=concerning(exception)["scope"],
            rule_ids=[exception.id, rule.id],
            kind=OVERRIDE_IN_DOUBT,
            rank=RANK_OF_RULES,
            subject_id=exception.id,
            payload=payloads.about(exception.id, content=exception.content),
            details={"rule": str(rule.id), "since": since},
        )


def open_on(
    actor: Actor,
    kind: str,
    cell: Cell,
    state: CellState,
    reason: str,
    check: Check | None,
    fingerprint: str,
    details: dict[str, Any],
) -> Review:
    if check:
        details |= {"contended": check.contended, "unjudged": bool(check.judge_problem)}
        details |= {"clashed": True} if any(finding.cause == CONFLICT for finding in check.blocking) else {}
        details |= {DEFERRED: True} if check.deferred and kind in (HELD_RULE, HELD_EDIT) else {}
    at_stake = [finding.rule.id for finding in check.rivals] if check else []
    about = Cell(id=cell.id, owner=cell.owner, tags=state.tags, visibility=state.visibility)
    about.mandatory = state.mandatory or cell.mandatory
    columns = concerning(about, more_tags=cell.tags)
    return reviews.open_review(
        actor,
        scope=columns["scope"],
        rule_ids=columns["rule_ids"] + at_stake,
        kind=kind,
        rank=RANK_OF_RULES if state.mandatory or cell.mandatory else RANK_OF_OTHERS,
        subject_id=cell.id,
        fingerprint=fingerprint,
        payload=payload_of(cell.id, state, reason),
        details=details,
    )


def payload_of(cell_id: UUID, state: CellState, reason: str) -> Payload:
    key, metadata = keys_of([state.collection]).get(state.collection, ""), canonical_json(state.metadata)
    return payloads.about(cell_id, key=key, content=state.content, metadata_json=metadata, reason=reason)


def leave_to_a_person(subject_id: UUID) -> None:
    """Keep the worker from putting in force what waits for the judge on this cell."""
    fetch(
        "UPDATE governance_review SET details = details - %(flag)s::text "
        "WHERE subject_id = %(id)s AND details ? %(flag)s::text",
        {"flag": DEFERRED, "id": subject_id},
    )


def is_change(review: Review) -> bool:
    return "changes" in review.details


def proposed_state(review: Review, cell: Cell) -> CellState:
    """What approval would make of the cell. A change applies on top of whatever has happened since."""
    if not is_change(review):
        return replace(cell.state, status=Status.ACTIVE)
    changes = {}
    for name, value in review.details["changes"].items():
        if name in IN_PAYLOAD:
            value = getattr(review.payload, name)
        elif isinstance(value, list):
            value = tuple(value)
        elif name.endswith("_at") and value:
            value = datetime.fromisoformat(value)
        changes[name] = value
    return replace(cell.state, **changes)


def is_moot(review: Review, cell: Cell) -> bool:
    """Whether nothing is left to decide: the entry has gone, or is already as the review would make it."""
    if not is_change(review):
        return cell.present_status not in (Status.HELD, Status.QUARANTINED)
    proposed = proposed_state(review, cell)
    brings_back = proposed.status == Status.ACTIVE and not proposed.lapsed
    return (cell.present_status not in LIVE and not brings_back) or not proposed.difference_from(cell.state)


def close_moot(actor: Actor, cell: Cell, *, but: Review | None) -> None:
    others = Review.objects.open().filter(subject_id=cell.id).exclude(pk__in=[but.pk] if but else [])
    for review in others.select_for_update(no_key=True):
        if REVIEW_KINDS[review.kind].is_moot(review, cell):
            reviews.close(review, actor, Review.Status.MOOT)
