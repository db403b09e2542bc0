"""Counts that grow with the store. The worker keeps them, so that no page has to."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, Max
from django.db.models.functions import TruncDate
from django.utils import timezone

from governance import audit_filters
from governance.models import AuditEvent, Tally
from memory.contradictions import checks
from memory.models import Cell
from memory.storage import embedding_backlog

NAME = "memory"
DAYS = 14
COUNTED_LIVE = 2000  # Cells.
FRESH = timedelta(minutes=4)


def _count() -> dict[str, Any]:
    cells = list(Cell.objects.live().values_list("collection", "stage").annotate(Count("pk")))
    recent = AuditEvent.objects.filter(created_at__gte=timezone.now() - timedelta(days=DAYS)).order_by()
    kinds = {name: Count("pk", condition) for name, condition in audit_filters.EVENT_FILTERS.items()}
    days: Any = recent.values(day=TruncDate("created_at")).annotate(**kinds)
    return {
        "cells": cells,
        "days": {str(row["day"]): {name: row[name] for name in kinds} for row in days},
        "unembedded": embedding_backlog.waiting(),
        "unchecked": checks.backlog().waiting,
        "check_failures": checks.backlog().failed,
    }


def _is_small() -> bool:
    return (Cell.objects.aggregate(last=Max("sequence"))["last"] or 0) <= COUNTED_LIVE


def recount() -> int:
    if not (_is_small() or Tally.objects.filter(name=NAME, counted_at__gt=timezone.now() - FRESH).exists()):
        Tally(NAME, _count()).save()
    return 0


def current() -> Tally:
    """Return the stored tally, or one counted just now, which has no `counted_at`."""
    return (None if _is_small() else Tally.objects.filter(name=NAME).first()) or Tally(NAME, _count())


def by_stage(tally: Tally) -> dict[str, int]:
    return {
        name: sum(count for _, stage, count in tally.figures["cells"] if stage == name) for name in Cell.Stage.values
    }
