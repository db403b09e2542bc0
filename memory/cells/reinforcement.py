"""Evidence that a memory recurs, and that it works."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from uuid import UUID, uuid5

from django.utils import timezone

from governance.actors import Actor
from governance.models.base import Attributed
from governance.sql import insert
from memory.domain.strength_formulas import Record
from memory.models import Cell, Playbook, Receipt, Signal, Untended


def _occasion_of(agent_id: UUID, session_id: str, moment: datetime) -> UUID:
    return uuid5(agent_id, f"session {session_id}" if session_id else f"day {moment.astimezone(UTC).date()}")


def add(actor: Actor, subject_ids: Collection[UUID], kind: str, moment: datetime | None = None) -> None:
    occasion = _occasion_of(actor.principal.pk, actor.session_id, moment or timezone.now())
    rows = [
        Signal(**actor.attribution_with_user, subject_id=pk, kind=kind, occasion=occasion) for pk in sorted(subject_ids)
    ]
    insert(rows, unless_present=True)


def record_duplicate_write(actor: Actor, cell: Cell, moment: datetime | None = None) -> None:
    """Keep a duplicated cell alive, and count an occurrence only if the writer cannot have copied it."""
    if not cell.touched_at:
        return
    moment, first = moment or timezone.now(), cell.versions.get(number=1)
    given = Receipt.objects.filter(actor=actor.principal, cell_ids__contains=[cell.id], created_at__lte=moment)
    if not given.exists() and _occasion_of(actor.principal.pk, actor.session_id, moment) != _occasion_in(first):
        add(actor, [cell.id], Signal.Kind.WRITTEN, moment)
    # Without waiting: the caller's locks are in no order, and whoever has this one is touching it anyway.
    free = Cell.objects.filter(pk=cell.pk).exclude(touched_at=None).select_for_update(no_key=True, skip_locked=True)
    Cell.objects.filter(pk__in=list(free.values_list("pk", flat=True))).update(touched_at=timezone.now())
    insert([Untended(cell=cell)])


def note_restated(cell: Cell, observed_at: datetime) -> None:
    """Record that a fact held then too, so that nothing observed before then can end it."""
    if observed_at > cell.last_observed_at:
        free = Cell.objects.filter(pk=cell.pk).select_for_update(no_key=True, skip_locked=True)
        Cell.objects.filter(pk__in=list(free.values_list("pk", flat=True))).update(restated_at=observed_at)


def _occasion_in(row: Attributed) -> UUID:
    return _occasion_of(row.actor_id, row.session_id, row.created_at)


def records_of(cells: Sequence[Cell]) -> dict[UUID, Record]:
    cell_of = {cell.id: cell.id for cell in cells}
    cell_of |= dict(Playbook.objects.filter(cell__in=cell_of).values_list("pk", "cell"))
    found = Signal.objects.filter(subject_id__in=cell_of).values_list("subject_id", "kind", "occasion")
    counts: dict[UUID, Counter[str]] = defaultdict(Counter)
    for cell_id, kind, _ in {(cell_of[subject], kind, occasion) for subject, kind, occasion in found}:
        counts[cell_id][kind] += 1
    return {
        cell.id: Record(cell.uses, 1 + signals["written"], signals["success"], signals["failure"])
        for cell in cells
        for signals in [counts[cell.id]]
    }
