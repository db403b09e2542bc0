"""Changing a cell: editing, reverting, deleting, and asking a person to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import transaction

from governance import audit, constitution, idempotency, reviews
from governance.actors import Actor
from governance.errors import Conflict, Invalid, NotFound, Stale
from governance.idempotency import ON_TIME, Attempt, Timing
from governance.models import Review
from governance.payloads import ERASED
from governance.reviews import Commit
from memory.cells import hierarchy, pending, store
from memory.cells.outcomes import Outcome
from memory.cells.screening import is_suspect
from memory.cells.stale_writes import is_overtaken
from memory.domain.state import LIVE, CellState, Changes, Status
from memory.models import Cell
from memory.rules import holds, owners
from memory.rules.holds import Check
from memory.storage import anchors, permissions
from memory.storage.index import embed_ahead
from memory.storage.integrity import withhold_if_altered
from memory.storage.reads import get_cell, visible_cells, visible_versions


@dataclass(frozen=True)
class Edit:
    """One request against one cell."""

    actor: Actor
    cell_id: UUID
    reason: str
    attempt: Attempt | None
    timing: Timing = ON_TIME
    # A review that this change settles, and the transaction that closes it.
    review: Review | None = None
    commit: Commit | None = None

    def run(self, action: str, perform: Callable[[], Outcome]) -> Outcome:
        with audit.refusals(self.actor, action, self.cell_id):
            return idempotency.once(self.actor, self.attempt, perform, Outcome.replayed)

    def changeable_cell(self, version: int | None, *, undoing: bool = False) -> Cell:
        cell = get_cell(self.actor, self.cell_id)
        permissions.require_changeable(self.actor, cell)
        if not undoing:
            permissions.require_no_document(cell)
        store.require_version(cell.version, cell.version if version is None else version)
        if version is None and is_overtaken(self.actor, self.timing, cell):
            raise Stale("This entry was changed while the write waited. Read it, and redo the change.")
        permissions.require_reason(cell, self.reason)
        return cell

    def require_owner(self, cell: Cell, state: CellState) -> None:
        """The store checks this too, but not for a change that is held."""
        if not self.review:
            owners.require_owner(self.actor, state, cell.state)

    @contextmanager
    def locked(self, cell: Cell, state: CellState) -> Iterator[None]:
        """A transaction in which the cell is still as it was read."""
        with self.commit() if self.commit else transaction.atomic():
            store.lock(cell, touches_rules=state.mandatory)
            yield

    def recorded(self, outcome: Outcome) -> Outcome:
        if self.attempt:
            self.attempt.record(self.actor, outcome.stored()).save(force_insert=True)
        return outcome

    def apply(self, cell: Cell, state: CellState, change: str, screened: CellState | None) -> Outcome:
        """Take the cell to `state`, or hold that for review. What it shares with `screened` is not screened again."""
        permissions.require_allowed(self.actor, state, cell)
        self.require_owner(cell, state)
        if withhold_if_altered(cell):
            raise Conflict("This entry was altered outside OpenMemo. Decide its review first.", code="altered")
        if self.actor.can_review and cell.mandatory and cell.status == Status.ACTIVE:  # It replaces an earlier edit.
            pending.leave_to_a_person(cell.id)
        if not state.difference_from(cell.state):
            return self.recorded(Outcome("unchanged", cell))
        if state.overrides and holds.needs_check(cell.state, state):
            # Nobody can grant an exception to a rule that has gone. If that comes back, it meets a plain conflict.
            in_force = Cell.objects.in_force().filter(pk__in=state.overrides).values_list("pk", flat=True)
            state = state.changed({"overrides": in_force})
        if change != "undid":
            hierarchy.require_movable(self.actor, cell, state)
            permissions.require_fits_document(cell, state)
        kind = pending.required_kind(self.actor, state, constitution.current(), cell.state)
        needs_screening = cell.status != Status.QUARANTINED and change != "undid"
        if needs_screening and is_suspect(state, self.actor, self.reason, screened):
            return self.quarantine(cell, state, then=kind)
        if kind:
            return self.request(cell, state, kind)
        embedded = embed_ahead([state.content] if state.content != cell.content else [])

        def commit(check: Check | None) -> Outcome:
            with self.locked(cell, state):
                if check and check.holds:
                    return self.hold(cell, state, pending.HELD_EDIT, check)
                store.change(store.Step(self.actor, cell, state, change, self.reason, self.review), embedded)
                if cell.status in (Status.HELD, Status.QUARANTINED):
                    return self.recorded(Outcome.under_review(str(cell.status), cell, pending.review_of(cell)))
                return self.recorded(Outcome("updated", cell, check=check))

        return holds.check_and_commit(state, cell.id, commit) if holds.needs_check(cell.state, state) else commit(None)

    def delete(self, cell: Cell) -> Outcome:
        if cell.status == Status.DELETED:
            return self.recorded(Outcome("unchanged", cell))
        state = replace(cell.state, status=Status.DELETED)
        self.require_owner(cell, state)
        hierarchy.require_movable(self.actor, cell, state)
        if cell.mandatory and (kind := pending.required_kind(self.actor, state, constitution.current(), cell.state)):
            return self.request(cell, state, kind)
        with self.locked(cell, state):
            store.change(store.Step(self.actor, cell, state, "deleted", self.reason, self.review))
            return self.recorded(Outcome("deleted", cell))

    def request(self, cell: Cell, state: CellState, kind: str) -> Outcome:
        has_room = kind not in pending.REQUESTS or reviews.has_queue_capacity(self.actor, pending.REQUESTS, more=1)
        is_judged = has_room and holds.needs_check(cell.state, state)
        check = holds.check_rule(state, cell.id, self.actor) if is_judged else None
        with self.locked(cell, state):
            return self.hold(cell, state, kind, check)

    def quarantine(self, cell: Cell, state: CellState, then: str | None) -> Outcome:
        with self.locked(cell, state):
            return self.hold(cell, state, pending.QUARANTINE, None, then=then)

    def hold(self, cell: Cell, state: CellState, kind: str, check: Check | None, **details: str | None) -> Outcome:
        # A twin that the asker cannot see stays a secret: approval will meet it instead.
        if state.status in LIVE and visible_cells(self.actor).filter(identity=state.identity(cell.owner_id)).exists():
            store.require_no_duplicate(cell, state)
        review = pending.hold_change(self.actor, kind, cell, state, self.reason, check, **details)
        if kind in pending.REQUESTS:
            reviews.require_queue_capacity(self.actor, pending.REQUESTS)
        if self.review:  # Deciding one review has led to another.
            self.review.details["led_to"] = str(review.id)
        waiting = "quarantined" if review.kind == pending.QUARANTINE else "held"
        return self.recorded(Outcome.under_review(waiting if review.is_open else "duplicate", cell, review, check))


def edit_cell(
    *,
    actor: Actor,
    cell_id: UUID,
    changes: Changes,
    version: int | None = None,
    reason: str = "",
    idempotency_key: str | None = None,
    timing: Timing = ON_TIME,
) -> Outcome:
    """Apply the changes, or hold them for review. Raises Stale if the cell is no longer at `version`."""
    attempt = Attempt.of(idempotency_key, "edit", cell_id, version, changes, reason, stamp=timing.stamp)
    edit = Edit(actor, cell_id, reason, attempt, timing)

    def perform() -> Outcome:
        cell = edit.changeable_cell(version)
        state = cell.state.changed(anchors.pinned(actor, changes, cell.tags))
        permissions.require_no_forgery(state, cell)
        if cell.status == Status.EXPIRED and not state.lapsed:
            state = replace(state, status=Status.ACTIVE)
        elif cell.status not in LIVE:
            way_back = "Give it a later expiry" if cell.status == Status.EXPIRED else "Revert it"
            raise Conflict(f"This entry is {cell.status}. {way_back} to bring it back.", code="not_active")
        return edit.apply(cell, state, "edited", screened=cell.state)

    return edit.run("cell.edit", perform if version is not None else lambda: retry_on_stale(perform))


def revert_cell(
    *,
    actor: Actor,
    cell_id: UUID,
    version: int,
    to_version: int,
    reason: str = "",
    idempotency_key: str | None = None,
) -> Outcome:
    """Append an earlier version's state. This also brings back a cell that is no longer active."""
    attempt = Attempt.of(idempotency_key, "revert", cell_id, version, to_version, reason)
    edit = Edit(actor, cell_id, reason, attempt)

    def perform() -> Outcome:
        cell = edit.changeable_cell(version)
        if not (earlier := visible_versions(actor).filter(cell=cell, number=to_version).first()):
            raise NotFound("There is no such version.", fields={"to_version": ["There is no such version."]})
        if not earlier.is_sealed:
            raise Conflict("That version was altered outside OpenMemo.", code="altered")
        if earlier.payload.content == ERASED:
            raise Conflict("That version was erased.", code="erased")
        state = earlier.as_cell().state
        state = replace(
            state,
            status=cell.status if cell.status in LIVE else Status.ACTIVE,
            superseded_by=None,
            ended_at=None,
            expires_at=None if state.lapsed else state.expires_at,
        )
        screened = state if earlier.status == Status.ACTIVE else None
        return replace(edit, reason=reason or f"Back to version {to_version}.").apply(cell, state, "reverted", screened)

    return edit.run("cell.revert", perform)


def restore_state(*, actor: Actor, cell_id: UUID, version: int, state: CellState, reason: str) -> Outcome:
    """Take a cell to a state made of its own earlier ones, deleted or not."""
    edit = Edit(actor, cell_id, reason, None)
    return edit.run(
        "cell.undo", lambda: edit.apply(edit.changeable_cell(version, undoing=True), state, "undid", screened=state)
    )


def delete_cell(
    *,
    actor: Actor,
    cell_id: UUID,
    version: int | None = None,
    reason: str = "",
    idempotency_key: str | None = None,
    timing: Timing = ON_TIME,
) -> Outcome:
    """Mark a cell as deleted, or hold that for review. Raises Stale if it is no longer at `version`."""
    attempt = Attempt.of(idempotency_key, "delete", cell_id, version, reason, stamp=timing.stamp)
    edit = Edit(actor, cell_id, reason, attempt, timing)

    def perform() -> Outcome:
        return edit.delete(edit.changeable_cell(version))

    return edit.run("cell.delete", perform if version else lambda: retry_on_stale(perform))


def propose_change(
    *,
    actor: Actor,
    cell_id: UUID,
    changes: Changes,
    reason: str,
    delete: bool = False,
    idempotency_key: str | None = None,
) -> Outcome:
    """Ask a person to change or delete a cell. Raises Invalid without a reason, or if nothing would change."""
    edit = Edit(actor, cell_id, reason, Attempt.of(idempotency_key, "propose", cell_id, changes, delete, reason))

    def perform() -> Outcome:
        actor.require_proposer()
        cell = get_cell(actor, cell_id)
        if not reason.strip():
            raise Invalid(reason="Say why, for the person who will review this.")
        if cell.present_status != Status.ACTIVE:
            raise Conflict(f"This entry is {cell.present_status}.", code="not_active")
        state = cell.state.changed({"status": Status.DELETED} if delete else anchors.pinned(actor, changes, cell.tags))
        if not state.difference_from(cell.state):
            raise Invalid(content="Nothing differs from what is stored. Give the fields to change, or `delete`.")
        permissions.require_in_bounds(actor, state, cell)
        hierarchy.require_movable(actor, cell, state)
        permissions.require_no_document(cell)
        permissions.require_fits_document(cell, state)
        permissions.require_no_forgery(state, cell)
        if is_suspect(state, actor, reason, cell.state):
            return edit.quarantine(cell, state, then=pending.CHANGE_REQUEST)
        return edit.request(cell, state, pending.CHANGE_REQUEST)

    return edit.run("cell.propose", lambda: retry_on_stale(perform))


def retry_on_stale(perform: Callable[[], Outcome]) -> Outcome:
    """Run a request that names no version, and run it again if another change came between its read and its lock."""
    for _ in range(5):
        try:
            return perform()
        except Stale:
            continue
    return perform()
