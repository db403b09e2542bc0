"""Keeping each cell's stage what its use and its age make it. Stages are not versioned."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from governance import audit, constitution, schedules
from governance.actors import Actor
from governance.constitution import Constitution, Retention
from governance.sql import fetch
from memory.cells import reinforcement
from memory.domain import strength_formulas
from memory.domain.state import CellType, Status
from memory.domain.strength_formulas import DORMANT, Record
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.storage import reads

STEP = 200


def lock_cells(ids: Collection[UUID]) -> list[Cell]:
    rows = Cell.objects.filter(pk__in=ids).select_for_update(no_key=True, of=["self"]).order_by("sequence")
    return list(rows.with_related())


def stage_of(cell: Cell, record: Record, policy: Constitution, now: datetime) -> str:
    stage = strength_formulas.earned_stage(policy.promotion, record)
    faded = cell.touched_at and now - cell.touched_at > strength_formulas.lifetime(
        policy.retention, cell.cell_type, stage
    )
    return DORMANT if faded else stage


def restage(cells: Sequence[Cell]) -> None:
    """Recompute and store these cells' stages. The caller holds their locks."""
    policy, now, records = constitution.current(), timezone.now(), reinforcement.records_of(cells)
    for cell in cells:
        record = records[cell.id]
        new = {"stage": stage_of(cell, record, policy, now), "successes": record.successes, "failures": record.failures}
        if new["stage"] != cell.stage:
            schedules.note("forgotten" if new["stage"] == DORMANT else f"moved to {new['stage']}", [cell.id])
        if any(getattr(cell, name) != value for name, value in new.items()):
            Cell.objects.filter(pk=cell.pk).update(**new)
            vars(cell).update(new)


def faded(policy: Retention, now: datetime) -> Q:
    """Match faded cells: one index range for each type and stage, so finding none costs the same in any store."""
    ranges = (
        Q(cell_type=kind, stage=stage, touched_at__lt=now - strength_formulas.lifetime(policy, kind, stage))
        for kind in CellType.values
        for stage in strength_formulas.STAGES
        if stage != DORMANT
    )
    return Q(status=Status.ACTIVE) & reduce(or_, ranges)


@transaction.atomic
def forget(among: CellQuerySet | None = None) -> int:
    candidates = Cell.objects.all() if among is None else among
    due = candidates.filter(faded(constitution.current().retention, timezone.now()))
    restage(cells := lock_cells(list(due.values_list("pk", flat=True)[:STEP])))
    return len(cells)


def touch(cells: Sequence[Cell]) -> None:
    """Mark these cells as used now, and restage them. The caller holds their locks."""
    for cell in cells:
        cell.touched_at = cell.touched_at and timezone.now()
        Cell.objects.filter(pk=cell.pk).update(touched_at=cell.touched_at)
    restage(cells)


def wake(*, actor: Actor, cell_id: UUID) -> Cell:
    with audit.refusals(actor, "cell.wake", cell_id), transaction.atomic():
        actor.require_writer()
        touch(cells := lock_cells([reads.get_cell(actor, cell_id).id]))
        audit.record(actor, "cell.wake", cell_id)
    return cells[0]


def queue_restaging(old: Constitution, new: Constitution) -> None:
    """Queue cells for restaging after an amendment. What a shorter half-life forgets, `forget` finds by itself."""
    if (old.promotion, old.retention) != (new.promotion, new.retention):
        fetch(
            "INSERT INTO memory_untended (cell_id) SELECT id FROM memory_cell "
            "WHERE status = 'active' AND (stage <> 'exploration' OR uses > 0 OR successes > 0)"
        )
