"""Uses are counted from receipts afterwards, so that no read waits for a cell's row."""

from collections import defaultdict

from django.db import transaction

from governance.sql import fetch
from memory.lifecycle import forgetting
from memory.models import Cell, Receipt

STEP = 100


def uncounted() -> int:
    return Receipt.objects.filter(counted=False).count()


@transaction.atomic
def count_uses() -> int:
    receipts = fetch(
        "UPDATE memory_receipt SET counted = true WHERE id = ANY(ARRAY(SELECT id FROM memory_receipt WHERE NOT counted "
        "ORDER BY created_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED)) RETURNING created_at, cell_ids",
        [STEP],
    )
    times = defaultdict(list)
    for moment, cell_ids in receipts:
        for cell_id in cell_ids:
            times[cell_id].append(moment)
    cells = forgetting.lock_cells(times)
    for cell in cells:
        cell.uses += len(times[cell.id])
        cell.touched_at = cell.touched_at and max(cell.touched_at, *times[cell.id])
    Cell.objects.bulk_update(cells, ["uses", "touched_at"], 200)
    forgetting.restage(cells)
    return len(receipts)
