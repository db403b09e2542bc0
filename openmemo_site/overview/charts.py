"""The overview's charts."""

from collections import Counter
from datetime import date, timedelta
from functools import partial
from typing import Any

from django.urls import reverse
from django.utils import timezone

from governance import audit_filters
from governance.charts import Bar, bars, by_day
from governance.models import Tally
from memory import overview_counts


def _cells_by(name: str, counts: dict[str, int]) -> list[Bar]:
    return bars([(label, count, reverse("cells", query={name: label})) for label, count in counts.items()])


def collections(tally: Tally) -> list[Bar]:
    counts: Counter[str] = Counter()
    for collection, _, count in tally.figures["cells"]:
        counts[collection] += count
    return _cells_by("collection", dict(counts.most_common()))


def stages(tally: Tally) -> list[Bar]:
    return _cells_by("stage", overview_counts.by_stage(tally))


def over_time(tally: Tally) -> list[dict[str, Any]]:
    """A chart for each kind, on a scale of its own: writes would dwarf the others."""
    today, charts = timezone.now().date(), []
    for kind in audit_filters.EVENT_FILTERS:
        counts = {date.fromisoformat(day): kinds.get(kind, 0) for day, kinds in tally.figures["days"].items()}
        first = today - timedelta(days=overview_counts.DAYS - 1)
        charts.append({"kind": kind} | by_day(counts, first, today, partial(_in_audit_log, kind)))
    return charts


def _in_audit_log(kind: str, since: date, until: date) -> str:
    return reverse("audit", query={"about": kind, "since": str(since), "until": str(until)})
