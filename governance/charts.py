"""Counts laid out for `parts/bars.html` and `parts/columns.html`. Each links to the list that it counts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

HEIGHT, STEP, MOST_COLUMNS = 70, 20, 62


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    url: str
    share: float  # Of the longest, from 0 to 100.


def bars(rows: Sequence[tuple[str, int, str]]) -> list[Bar]:
    """Each row is a label, a count and an address."""
    longest = max((count for _, count, _ in rows), default=0) or 1
    return [Bar(label, count, url, 100 * count / longest) for label, count, url in rows]


def by_day(counts: Mapping[date, int], first: date, last: date, url_of: Callable[[date, date], str]) -> dict[str, Any]:
    """A column for each day; or over a long period, for every few."""
    days = (last - first).days + 1
    span = math.ceil(days / MOST_COLUMNS)
    totals = [0] * math.ceil(days / span)
    for day, count in counts.items():
        if first <= day <= last:
            totals[(day - first).days // span] += count
    columns = []
    for place, count in enumerate(totals):
        day, height = first + timedelta(days=place * span), math.ceil(HEIGHT * count / (max(totals) or 1))
        shape = {"x": place * STEP, "y": HEIGHT - height, "height": height}
        until = day + timedelta(days=min(span - 1, (last - day).days))
        columns.append({"day": day, "count": count, "url": url_of(day, until), **shape})
    sizes = {"total": sum(totals), "most": max(totals), "span": span, "width": len(totals) * STEP}
    return {"columns": columns, "last": last, "url": url_of(first, last), **sizes}
