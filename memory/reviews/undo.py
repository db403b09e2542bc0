"""Undoing a decision on cells: each goes back to what it was, as a new version, and the review waits again."""

from uuid import UUID

from django.db import transaction

from governance import constitution, ownership, reviews, triage
from governance.actors import Actor
from governance.errors import Conflict, Stale
from governance.extensions import REVIEW_KINDS
from governance.models import Review
from memory.cells import pending, store
from memory.domain.state import LIVE, CellState
from memory.models import AcceptedPair, Cell, Contradiction
from memory.rules import holds, owners
from memory.storage import rulebook
from memory.storage.reads import all_versions, cell_at_version


def undo_decision(review: Review, actor: Actor, reason: str) -> None:
    revision, states = rulebook.revision(), _previous_states(review)
    _require_allowed(review, states)
    for cell, state in states.items():  # Bringing an exception back is granting it.
        if holds.needs_check(cell.state, state) and (missing := ownership.lacking(actor, owners.granting(state))):
            raise ownership.refusal(missing, "bring this exception back")
    with transaction.atomic():
        if rulebook.lock() != revision:
            raise Stale("The rules changed while this was checked, so nothing was undone. Try again.")
        for cell in sorted(states, key=lambda cell: cell.sequence):
            store.lock(cell)
        for following in Review.objects.filter(pk=review.details.pop("led_to", None)).select_for_update(no_key=True):
            if following.action:
                raise Conflict("This led to another review, which has been decided. Undo that first.")
            reviews.close(following, actor, Review.Status.MOOT)
        # What comes back goes last, since the other may have its text until then.
        for cell in sorted(states, key=lambda cell: cell.status not in LIVE):
            store.change(store.Step(actor, cell, states[cell], "undid", reason))
        subject = Cell.objects.with_related().get(pk=review.subject_id)
        if subject in states and "version" in review.details:
            review.details["version"] = subject.version
        # A change may be to bring its entry back, which its kind knows.
        is_gone = subject.present_status not in LIVE and not pending.is_change(review)
        if is_gone or REVIEW_KINDS[review.kind].is_moot(review, subject):
            raise Conflict("The entry has changed since, and nothing would be left to decide.")
        AcceptedPair.objects.filter(review=review).delete()
        reviews.reopen(review, actor, reason)


def _previous_states(review: Review) -> dict[Cell, CellState]:
    since = triage.decided_since(review)
    versions = all_versions().filter(cell__in=_affected_ids(review), review=review, created_at__gt=since)
    states = {}
    for version in versions.exclude(number=1):
        cell = Cell.objects.with_related().get(pk=version.cell_id)
        before = all_versions().get(cell=version.cell_id, number=version.number - 1)
        later = cell.versions.filter(number__gte=version.number).latest("number")
        if (
            cell.withheld
            or not before.is_sealed
            or later.change == "erased"
            or later.as_cell().state.difference_from(version.as_cell().state)
        ):
            raise Conflict(f"{later.actor} has changed the entry since. Use its history to go back.")
        states[cell] = before.as_cell().state
    return states


def _affected_ids(review: Review) -> list[UUID]:
    pair = Contradiction.objects.filter(review=review).values_list("older", flat=True)
    others = [*(row[0] for row in review.details.get("beside", [])), *review.details.get("carried", [])]
    return [review.subject_id, *pair, *map(UUID, others)]


def _pair_as_found(review: Review, states: dict[Cell, CellState]) -> list[UUID]:
    if not (found := Contradiction.objects.filter(review=review).first()):
        return []
    for cell, number in [(found.older, found.older_version), (found.newer, found.newer_version)]:
        then, state = cell_at_version(cell.id, number).state, states.get(cell, cell.state)
        if state.difference_from(then).keys() & store.JUDGED_ON:
            raise Conflict("One of the two has changed since, so they may no longer contradict each other.")
    return [found.older_id, found.newer_id]


def _require_allowed(review: Review, states: dict[Cell, CellState]) -> None:
    critical = any(cell.state.is_critical_rule or state.is_critical_rule for cell, state in states.items())
    if critical and constitution.current().conflicts.second_approver:
        raise Conflict("A critical rule needs two people, so one cannot undo this. Change the rule instead.")
    seen = {UUID(id): number for id, number, _ in review.details.get("beside", [])}
    unmoved = [cell.id for cell in Cell.objects.filter(pk__in=seen) if cell.version == seen[cell.id]]
    together = [*(cell.id for cell in states), *unmoved, *_pair_as_found(review, states)]
    for cell, state in states.items():
        check = holds.needs_check(cell.state, state) and holds.check_rule(
            state, cell.id, but=[*together, *state.overrides]
        )
        if check and check.holds:
            raise Conflict("A rule that this would bring back conflicts with one now in force. Revert it instead.")
