"""A change is no contradiction: an agent's later fact ends its own earlier one, with no review."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from governance import schedules
from governance.actors import Actor
from governance.constitution import Constitution
from governance.models import Principal
from memory.cells import pairs, store
from memory.cells.contradictions import is_claim
from memory.cells.succession import can_supersede, lasts_as_long
from memory.domain import tense
from memory.domain.state import CellType, Status
from memory.judge import changes
from memory.models import Cell
from memory.recall.scope import Scope
from memory.recall.search import search
from memory.rules import holds

COMPARED = 6
NOT_WRITING = ("released", "undid", "rolled back")
CLOCK_SKEW = timedelta(minutes=5)


def follow(actor: Actor, cell: Cell, policy: Constitution) -> set[Cell]:
    """End what this fact replaces, or this fact if it arrived late. Raises Stale.

    Returns the cells that need no judging against it: time explains how they differ.
    """
    if not (policy.conflicts.follow_changes and _is_agents_fact(cell) and changes.is_available()):
        return set()
    explained, ending = set(), []
    for other in _related(cell, policy):
        earlier, later = sorted((cell, other), key=lambda fact: fact.last_observed_at)
        if _was_brought_back(earlier, later):
            explained.add(other)
        elif _may_end(earlier, later, policy):
            chance = changes.chance_of_ending(earlier.content, later.content)
            ending += [(earlier, later)] if chance.of_all >= changes.ENDS else []
            both_hold = chance.of_any < changes.HOLDS and not tense.tells_of_a_change(later.content)
            if chance.of_all >= changes.ENDS or both_hold:
                explained.add(other)
    for earlier, later in ending:
        if not earlier.superseded_by or _fits_better(earlier, later, earlier.superseded_by):
            _end(actor, earlier, later)
    return explained


def _is_agents_fact(cell: Cell) -> bool:
    """Rules, protected entries and whatever a person has written are for a person to change."""
    plain = cell.owner.is_agent and is_claim(cell) and not (cell.is_locked or cell.layout) and cell.is_intact
    return (
        plain and not cell.versions.filter(actor__kind=Principal.Kind.PERSON).exclude(change__in=NOT_WRITING).exists()
    )


def _related(cell: Cell, policy: Constitution) -> list[Cell]:
    """Its owner's nearest facts. A change may share no word with what it ends, so none is too far."""
    among = Q(owner=cell.owner_id, end_user=cell.end_user_id, mandatory=False) & ~Q(cell_type=CellType.CONVERSATION)
    scope = Scope(Actor(cell.owner, end_user=cell.end_user), among, with_ended=True)
    hits = search(scope, cell.content, COMPARED + 1, policy=policy.by_text_alone(), least_evidence=-1).hits
    return [hit.cell for hit in hits if hit.cell != cell][:COMPARED]


def _was_brought_back(earlier: Cell, later: Cell) -> bool:
    """By a revert, which says that both hold. An undo or a restore says nothing of the two."""
    if earlier.version < 3:
        return False
    endings = earlier.versions.filter(change="ended", superseded_by=later).values(following=F("number") + 1)
    return earlier.versions.filter(change="reverted", number__in=endings).exists()


def _may_end(earlier: Cell, later: Cell, policy: Constitution) -> bool:
    # One end user's scenes are their conversations. An agent's own may be about different things.
    same_scene = earlier.end_user_id or len({earlier.scene_id, later.scene_id} - {None}) < 2
    return (
        earlier.last_observed_at < later.last_observed_at <= timezone.now() + CLOCK_SKEW
        and (_are_apart(earlier, later) or tense.tells_of_a_change(later.content))
        and earlier.superseded_by_id != later.id
        and bool(same_scene)
        and pairs.can_conflict(earlier, later)
        and can_supersede(later, earlier)
        and lasts_as_long(later, earlier)
        and round(earlier.confidence - later.confidence, 9) < max(policy.conflicts.confidence_gap, 1e-9)
        and all(map(_is_agents_fact, (earlier, later)))
        and not holds.accepted_beside(later.content, [earlier])
    )


def _are_apart(earlier: Cell, later: Cell) -> bool:
    return later.last_observed_at - earlier.last_observed_at > pairs.SAME_TIME


def _ending_time(earlier: Cell, later: Cell) -> datetime:
    return later.observed_at if later.observed_at > earlier.last_observed_at else later.last_observed_at


def _fits_better(earlier: Cell, later: Cell, successor: Cell) -> bool:
    """Of two facts that each end it: the first, if they are steps of one history, and otherwise the surer."""
    first, second = sorted((later, successor), key=lambda fact: _ending_time(earlier, fact))
    if changes.chance_of_ending(first.content, second.content).of_all >= changes.ENDS:
        return first == later
    sure, surer = (changes.chance_of_ending(earlier.content, fact.content).of_all for fact in (successor, later))
    return surer > sure


@transaction.atomic
def _end(actor: Actor, earlier: Cell, later: Cell) -> None:
    store.lock_both(earlier, later)
    ended_at = _ending_time(earlier, later)
    state = replace(earlier.state, status=Status.SUPERSEDED, superseded_by=later.id, ended_at=ended_at)
    store.change(store.Step(actor, earlier, state, "ended", "A later fact has taken its place."))
    schedules.note("facts ended", [earlier.id])
