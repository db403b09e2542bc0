"""A belief's chart and graph. Coordinates are percentages, so that each fits any width."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from beliefs import reads, search
from beliefs.ledger import Ledger
from beliefs.models import Belief
from governance.actors import Actor

SAMPLES, MOST_EVENTS, MOST_LINKED = 60, 100, 8
INSTANT = timedelta(microseconds=1)
BY_IMPORTANCE = ("rival", "premise", "derived", "same source")


@dataclass(frozen=True)
class Chart:
    past: str  # The points of a line.
    ahead: str
    marks: list[dict[str, Any]]
    today: float
    start: datetime
    end: datetime


def chart(belief: Belief) -> Chart | None:
    """Plot confidence by when evidence was observed, and on from today as decay alone would take it."""
    ledger = Ledger([belief.id])
    if not (items := ledger.items[belief.id][-MOST_EVENTS:]):
        return None
    now, appeared = ledger.moment, [min(item.observed_at, item.since) for item in items]
    span = max(now - min(appeared), timedelta(days=ledger.policy.half_life(belief.belief_type)) / 4)
    start, end = max(min(appeared) - span / 20, datetime(1000, 1, 1, tzinfo=now.tzinfo)), now + span / 3

    def point(moment: datetime) -> tuple[float, float]:
        ledger.move_to(moment, by_observation=True)
        height = 1 - ledger.standing(belief.id).confidence
        return round(100 * ((moment - start) / (end - start)), 2), round(100 * height, 2)

    events = {*appeared, *(moment for item in items for moment in (item.until, item.expires_at) if moment)}
    moments = {start + (end - start) * step / SAMPLES for step in range(SAMPLES + 1)} | events | {now}
    moments = {at for at in moments | {event - INSTANT for event in events} if start <= at <= end}
    past, ahead = (
        " ".join("{},{}".format(*point(at)) for at in sorted(moments) if (at <= now if before else at >= now))
        for before in (True, False)
    )
    marks = [
        dict(zip("xy", point(at), strict=True), at=at, supports=item.supports)
        for at, item in zip(appeared, items, strict=True)
    ]
    return Chart(past, ahead, marks, point(now)[0], start, end)


def graph(actor: Actor, belief: Belief) -> list[dict[str, Any]]:
    """Linked beliefs, one below another."""
    links = search.linked(reads.live(actor), belief)
    chosen = sorted(links, key=lambda pk: BY_IMPORTANCE.index(links[pk]))[:MOST_LINKED]
    found = reads.weigh(actor, Belief.objects.select_related("owner").filter(pk__in=chosen))
    found.sort(key=lambda weighed: chosen.index(weighed.belief.id))
    return [
        {"weighed": weighed, "via": links[weighed.belief.id], "y": round(100 * (place + 0.5) / len(found), 2)}
        for place, weighed in enumerate(found)
    ]
