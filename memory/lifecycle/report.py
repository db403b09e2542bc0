"""How one cell stands in its lifecycle, for whoever asks."""

from typing import Any

from django.utils import timezone

from governance import constitution
from governance.actors import Actor
from memory.cells import reinforcement
from memory.domain import strength_formulas
from memory.models import Cell, Placement


def lifecycle_report(reader: Actor, cell: Cell) -> dict[str, Any]:
    policy, record = constitution.current(), reinforcement.records_of([cell])[cell.id]
    earned, touched = strength_formulas.earned_stage(policy.promotion, record), cell.touched_at
    idle = (timezone.now() - touched).total_seconds() if touched else 0
    fades = touched and policy.retention.forget_below
    own = (reader.reads_all or reader.principal == cell.owner) and not cell.scene
    placed = Placement.objects.filter(cell=cell, suggested_scene__isnull=False)
    return {
        "stage": cell.stage,
        "strength": round(
            strength_formulas.strength(idle, strength_formulas.half_life(policy.retention, cell.cell_type, earned)), 4
        ),
        "dormant_at": touched + strength_formulas.lifetime(policy.retention, cell.cell_type, earned)
        if touched and fades
        else None,
        **{name: getattr(record, name) for name in ("uses", "occurrences", "successes", "failures")},
        "suggested_scene": placed.values_list("suggested_scene__name", flat=True).first() if own else None,
    }
