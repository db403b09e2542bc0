"""A write that waited out an outage must not undo what happened after it was made."""

from django.db.models import Q

from governance.actors import Actor
from governance.idempotency import Timing, outcomes_stamped_before
from memory.domain.state import Status
from memory.models import Cell, CellVersion

CHANGING = ("created", "held", "quarantined", "updated", "deleted")


def is_overtaken(actor: Actor, timing: Timing, cell: Cell) -> bool:
    """Whether the cell changed after the write was made, other than by the writer's own writes that waited too."""
    if not timing.made_at:
        return False
    since = CellVersion.objects.filter(cell=cell, created_at__gte=timing.made_at)
    if not (later := set(since.values_list("number", flat=True))):
        return False
    own = [outcome["cell"] for outcome in outcomes_stamped_before(actor, timing) if outcome["name"] in CHANGING]
    return bool(later - {version["number"] for version in own if version["cell_id"] == str(cell.id)})


def deleted_meanwhile(actor: Actor, timing: Timing, which: Q) -> Cell | None:
    if not timing.made_at:
        return None
    deleted = Cell.objects.with_related().filter(which, status=Status.DELETED, updated_at__gte=timing.made_at)
    return next((cell for cell in deleted if is_overtaken(actor, timing, cell)), None)
