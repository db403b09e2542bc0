"""The overview's figures, laid out for drawing. Each carries the address of the list that it counts."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.urls import reverse
from django.utils import timezone

from governance import audit_filters
from governance.models import Tally
from memory import overview_counts

HEIGHT, STEP = 70, 20


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    url: str
    share: float  # Of the longest, from 0 to 100.


def _bars(counts: dict[str, int], route: str, name: str) -> list[Bar]:
    longest = max(counts.values(), default=0) or 1
    return [
        Bar(label, count, reverse(route, query={name: label}), 100 * count / longest) for label, count in counts.items()
    ]


def collections(tally: Tally) -> list[Bar]:
    counts: Counter[str] = Counter()
    for collection, _, count in tally.figures["cells"]:
        counts[collection] += count
    return _bars(dict(counts.most_common()), "cells", "collection")


def stages(tally: Tally) -> list[Bar]:
    return _bars(overview_counts.by_stage(tally), "cells", "stage")


def over_time(tally: Tally) -> list[dict[str, Any]]:
    """A chart for each kind, on a scale of its own: writes would dwarf the others."""
    days = [timezone.now().date() - timedelta(days=back) for back in range(overview_counts.DAYS)][::-1]
    charts = []
    for kind in audit_filters.EVENT_FILTERS:
        counts = [tally.figures["days"].get(str(day), {}).get(kind, 0) for day in days]
        heights = [math.ceil(HEIGHT * count / (max(counts) or 1)) for count in counts]
        columns = [
            {"day": day, "count": count, "x": i * STEP, "y": HEIGHT - height, "height": height}
            | {"url": reverse("audit", query={"about": kind, "since": str(day), "until": str(day)})}
            for i, (day, count, height) in enumerate(zip(days, counts, heights, strict=True))
        ]
        url = reverse("audit", query={"about": kind, "since": str(days[0])})
        charts.append({"kind": kind, "total": sum(counts), "most": max(counts), "url": url, "columns": columns})
    return charts
