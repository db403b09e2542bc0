"""Writing new cells, one or many."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Q

from governance import audit, constitution, end_users, lanes, reviews, schedules
from governance.actors import Actor
from governance.constitution import Constitution
from governance.errors import Conflict, Refusal, Stale
from governance.idempotency import ON_TIME, Attempt, Timing, earlier_records, first_outcome
from governance.locks import hold_lock
from governance.models import Review
from governance.sql import insert
from memory import jobs
from memory.cells import hierarchy, pending, reinforcement, store
from memory.cells.echoes import is_echo
from memory.cells.outcomes import Outcome
from memory.cells.screening import is_suspect
from memory.cells.stale_writes import deleted_meanwhile
from memory.domain.noise import is_noise
from memory.domain.state import KEY, LIVE, OF_RULES, CellState, Changes, Status
from memory.inference.runtime import Network
from memory.models import Cell
from memory.rules import holds
from memory.rules.holds import Check
from memory.storage import anchors, permissions, rulebook
from memory.storage.index import embed_ahead
from memory.storage.reads import CELLS_WITH_RELATED, cell_at_version
from memory.storage.vectors import Embedded


@dataclass(frozen=True)
class Draft:
    fields: Changes
    reason: str = ""
    idempotency_key: str | None = None
    session_id: str = ""
    timing: Timing = ON_TIME
    branch: str = ""
    user_id: str | None = None  # If not the actor's end user.


@dataclass
class Write:
    """A draft that has passed validation, on its way to an outcome."""

    actor: Actor
    state: CellState
    reason: str
    attempt: Attempt | None
    noise: bool
    review_kind: str | None
    timing: Timing
    suspect: bool = field(init=False)
    identity: UUID = field(init=False)
    result: Outcome | Refusal = field(init=False)

    def __post_init__(self) -> None:
        self.identity = self.state.identity(self.actor.principal.id)


def write_cell(*, actor: Actor, draft: Draft) -> Outcome:
    [result] = write_cells(actor=actor, drafts=[draft])
    if isinstance(result, Refusal):
        raise result
    return result


def write_cells(*, actor: Actor, drafts: Sequence[Draft]) -> list[Outcome | Refusal]:
    """Write the drafts, and return an outcome or a refusal for each, in order.

    Ordinary cells commit together. Rules go one by one, since each must be checked against the last.
    """
    with audit.refusals(actor, "cell.create"):
        actor.require_proposer()
    policy = constitution.current()
    planned: list[Write | Refusal] = []
    writes: list[Write] = []
    for draft in drafts:
        planned.append(plan := _plan(actor, draft, policy, writes))
        writes += [plan] if isinstance(plan, Write) else []
    if any(write.state.mandatory for write in writes):
        lanes.move_to(lanes.JUDGING)  # Before anything is stored, since it may be refused.
    _screen(writes)
    embedded = embed_ahead([write.state.content for write in writes if not write.noise])
    if ordinary := [write for write in writes if write.suspect or not write.state.mandatory]:
        _commit(actor, ordinary, embedded)
    deadline = time.monotonic() + holds.SECONDS_OF_JUDGING  # The worker judges the rest.
    for write in (write for write in writes if write.state.mandatory and not write.suspect):
        try:
            _commit_rule(actor, write, embedded, in_time=time.monotonic() < deadline)
        except Conflict as refusal:
            write.result = refusal
    results = [plan.result if isinstance(plan, Write) else plan for plan in planned]
    for result in results:
        if isinstance(result, Refusal):
            audit.record_refusal(actor, "cell.create", result)
    return results


def _commit_rule(actor: Actor, write: Write, embedded: Embedded, *, in_time: bool) -> None:
    commit = partial(_commit, actor, [write], embedded)
    if not actor.can_review:  # To a proposer the check is only advice, and the review runs it anyway.
        is_worth_it = in_time and reviews.has_queue_capacity(actor, pending.REQUESTS, more=1)
        commit(holds.check_rule(write.state, None, actor) if is_worth_it else None)
    elif in_time:
        holds.check_and_commit(write.state, None, commit)
    else:
        commit(Check(rulebook.revision(), deferred=True))
        schedules.wake(jobs.DEFERRED)


def _screen(writes: Sequence[Write]) -> None:
    def run(write: Write) -> None:
        write.suspect = is_suspect(write.state, write.actor, write.reason)

    with ThreadPoolExecutor(Network.threads) as pool:  # The few that need a model take most of a batch's time.
        list((pool.map if len(writes) > 1 else map)(run, writes))


def _plan(actor: Actor, draft: Draft, policy: Constitution, earlier: Sequence[Write]) -> Write | Refusal:
    made_at = draft.timing.made_at
    fields = {"observed_at": made_at, **draft.fields} if made_at else draft.fields
    actor = actor.in_session(draft.session_id or actor.session_id, draft.branch)
    try:
        actor = end_users.serving(actor, draft.user_id)
        # A retry gets its first outcome, even if the code that it names has gone since.
        if fields.get("anchors") and draft.idempotency_key and first_outcome(actor, draft.idempotency_key):
            fields = {**fields, "anchors": ()}
        visibility = actor.default_visibility
        state = CellState.new({**anchors.pinned(actor, fields), "end_user": actor.end_user}, visibility)
        permissions.require_allowed(actor, state)
        permissions.require_no_forgery(state)
        hierarchy.require_placed(actor, state, (write.state for write in earlier))
        actor = end_users.enrolled(actor, draft.idempotency_key)
        state = replace(state, end_user=actor.end_user)
    except Refusal as refusal:
        return refusal
    return Write(
        actor,
        state,
        draft.reason,
        Attempt.of(draft.idempotency_key, "create", draft.fields, draft.reason, stamp=draft.timing.stamp),
        noise=KEY not in state.metadata
        and ((not state.mandatory and is_noise(state.content, policy.noise.words)) or is_echo(actor, state)),
        timing=draft.timing,
        review_kind=pending.required_kind(actor, state, policy),
    )


def _commit(actor: Actor, writes: Sequence[Write], embedded: Embedded, check: Check | None = None) -> None:
    # An edit or the expiry job can get in the way without the owner's lock. The next look sees what it did.
    for tries_left in (2, 1, 0):
        try:
            with transaction.atomic():
                if any(write.state.mandatory for write in writes):
                    rulebook.lock()
                hold_lock(f"owner {actor.principal.id}")
                return Commit(actor, writes, check).run(embedded)
        except (IntegrityError, Stale):
            if not tries_left:
                raise


class Commit:
    """One owner's writes in one transaction. Each sees those before it, as if they had come singly."""

    def __init__(self, actor: Actor, writes: Sequence[Write], check: Check | None) -> None:
        self.actor, self.writes, self.check = actor, writes, check
        self.records = earlier_records(actor, [write.attempt for write in writes])
        twins = CELLS_WITH_RELATED.where(
            f"t.identity = ANY(%s) AND t.status IN {LIVE}", [write.identity for write in writes]
        )
        self.twins = {cell.identity: cell for cell in twins}
        self.steps: list[store.Step] = []
        self.reviews: dict[UUID, Review] = {}

    def run(self, embedded: Embedded) -> None:
        first_with_key: dict[str, Write] = {}
        repeats = []
        for write in self.writes:
            if write.attempt and (write.attempt.key in self.records or write.attempt.key in first_with_key):
                repeats.append(write)
                continue
            write.result = self.outcome_of(write)
            if write.attempt:
                first_with_key[write.attempt.key] = write
        if self.steps:
            store.create(self.steps, embedded)
        new_records = {
            key: write.attempt.record(write.actor, write.result.stored())
            for key, write in first_with_key.items()
            if write.attempt and isinstance(write.result, Outcome)
        }
        insert(list(new_records.values()))
        self.records |= new_records
        for write in repeats:
            write.result = self.replay(write)

    def replay(self, write: Write) -> Outcome | Refusal:
        assert write.attempt
        try:
            return Outcome.replayed(write.attempt.outcome_in(self.records[write.attempt.key], write.actor))
        except Conflict as refusal:
            return refusal

    def outcome_of(self, write: Write) -> Outcome:
        if write.noise:
            return Outcome("filtered")
        if (twin := self.twins.get(write.identity)) and twin.lapsed:
            store.expire(twin)
        elif twin and twin.status == Status.ACTIVE:
            if not twin.is_intact:  # Its altered text must not be shown, and the writer's is what it should be.
                twin.content = write.state.content
            if not twin._state.adding:
                reinforcement.record_duplicate_write(write.actor, twin)
                reinforcement.note_restated(twin, write.state.observed_at)
            return Outcome("duplicate", twin, unapplied=_unapplied(write.state, twin))
        elif twin:
            return Outcome.under_review("duplicate", twin, self.reviews.get(twin.id) or pending.review_of(twin))
        if gone := deleted_meanwhile(self.actor, write.timing, Q(identity=write.identity)):
            return Outcome("duplicate", gone)
        needs_review = write.review_kind or write.suspect
        if needs_review and (earlier := pending.earlier_request(self.actor, write.identity.hex)):
            return Outcome.under_review("duplicate", _as_first_written(earlier), earlier)
        return self.new_cell(write)

    def new_cell(self, write: Write) -> Outcome:
        cell = self.twins[write.identity] = Cell(owner=self.actor.principal, status=Status.ACTIVE)
        kind = write.review_kind or (pending.HELD_RULE if self.check and self.check.holds else None)
        if write.suspect:
            return self.waiting(write, cell, Status.QUARANTINED, pending.QUARANTINE, then=kind)
        if not kind:
            self.steps.append(store.Step(write.actor, cell, write.state, "created", write.reason))
            return Outcome("created", cell, check=self.check)
        return self.waiting(write, cell, Status.HELD, kind)

    def waiting(self, write: Write, cell: Cell, status: Status, kind: str, **details: str | None) -> Outcome:
        cell.status, state = status.value, replace(write.state, status=status.value)
        review = pending.hold_cell(write.actor, kind, cell, state, write.reason, self.check, **details)
        if kind in pending.REQUESTS:  # A rule is committed by itself, so no other write is refused with it.
            reviews.require_queue_capacity(write.actor, pending.REQUESTS)
        self.reviews[cell.id] = review
        self.steps.append(store.Step(write.actor, cell, state, "created", write.reason, review))
        return Outcome.under_review(status.value, cell, review, self.check)


def _unapplied(state: CellState, twin: Cell) -> list[str]:
    """Where a duplicate asked for another reach or standing, which its writer would count on."""
    differing = state.difference_from(twin.state)
    counted_on = ("visibility", "tags", "expires_at", "priority", "protected", "anchors", *OF_RULES)
    return [name for name in counted_on if name in differing]


def _as_first_written(review: Review) -> Cell:
    """The held cell at its first version: a reviewer may have edited its text, which its writer is not shown."""
    cell = cell_at_version(review.subject_id, 1)
    cell.status = Status.HELD if review.is_open else Status.REJECTED
    return cell
