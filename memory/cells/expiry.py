from contextlib import suppress

from django.db import transaction
from django.db.models.functions import Now

from governance.errors import Stale
from memory.cells import store
from memory.domain.state import LIVE
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.storage.integrity import withhold_if_altered

PER_RUN = 2000


def record_expiries(cells: CellQuerySet | None = None) -> int:
    """Mark lapsed cells as expired, and return how many."""
    recorded, among = 0, Cell.objects.all() if cells is None else cells
    for cell in among.with_related().filter(status__in=LIVE, withheld=False, expires_at__lte=Now())[:PER_RUN]:
        if not withhold_if_altered(cell):  # The expiry itself may be the alteration.
            with suppress(Stale), transaction.atomic():
                store.expire(cell)
                recorded += 1
    return recorded
