"""What the receipts tell: when a rule last arrived, which rules an agent had, and where a memory went."""

from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from governance import audit_filters
from governance.actors import Actor
from governance.models import AuditEvent
from governance.sql import fetch
from memory.context import hosts, receipts
from memory.models import Cell, Receipt
from memory.rules import reach
from memory.snapshots.cells import versions_in
from memory.snapshots.kinds import Move

SESSIONS, WRITES = 8, 5
RECEIPTS_READ = 500
BINDING = {"content", "tags", "paths", "priority", "guards", "overrides"}


LAST = "SELECT created_at, cut FROM memory_receipt WHERE rules_id = s.digest {} ORDER BY created_at DESC LIMIT 1"
LAST_DELIVERIES = f"""
    SELECT rule, max(CASE WHEN rule = ANY(last.cut)
        THEN (SELECT created_at FROM ({LAST.format("AND NOT rule = ANY(cut)")}) whole) ELSE last.created_at END)
    FROM memory_ruleset s, LATERAL ({LAST.format("")}) last, unnest(s.cell_ids) rule GROUP BY rule
"""
DELIVERY_COUNTS = """
    SELECT rule, sum(given.times)::bigint FROM memory_ruleset s,
        LATERAL (SELECT cut, count(*) AS times FROM memory_receipt WHERE rules_id = s.digest GROUP BY cut) given,
        unnest(s.cell_ids) rule
    WHERE s.cell_ids @> %s::uuid[] AND NOT rule = ANY(given.cut) GROUP BY rule
"""


def last_deliveries() -> dict[UUID, datetime]:
    return {rule: moment for rule, moment in fetch(LAST_DELIVERIES, ()) if moment}


def delivery_counts(only: UUID | None = None) -> dict[UUID, int]:
    """For each rule, how many of the receipts that are kept had it."""
    return dict(fetch(DELIVERY_COUNTS, [[only] if only else []]))


@dataclass(frozen=True)
class DeliveredRule:
    """A rule as an agent was given it."""

    rule: Cell
    since: str  # What has become of it, if anything.
    arrived: str  # As `receipts.arrivals_in` says.


@dataclass(frozen=True)
class DeliveredRules:
    receipt: Receipt
    rules: list[DeliveredRule]
    missing: list[Cell]  # Put in force since, for every task of this agent.
    perhaps: list[Cell]  # Put in force since, for some.

    @property
    def host(self) -> str:
        return hosts.title_of(self.receipt.host)

    @property
    def is_out_of_date(self) -> bool:
        return bool(self.missing) or any(held.since for held in self.rules)


def sessions_of(agent: Actor, until: datetime) -> list[Receipt]:
    """Return the last delivery of rules to each of the agent's last sessions, the newest first."""
    found = Receipt.objects.filter(actor=agent.principal, rules__isnull=False, created_at__lte=until)
    sessions: dict[str, Receipt] = {}
    for receipt in found.select_related("rules", "key").order_by("-created_at")[:RECEIPTS_READ]:
        sessions.setdefault(receipt.session_id, receipt)
    return list(sessions.values())[:SESSIONS]


def delivered_rules(agent: Actor, receipt: Receipt) -> DeliveredRules:
    """Compare the rules in a receipt with those that bind the agent now."""
    given, now = dict(receipts.rules_in(receipt)), {rule.id: rule for rule in Cell.objects.in_force().with_related()}
    then = versions_in({id: Move(number, 0) for id, number in given.items()})
    agent = Actor(agent.principal, key=receipt.key, end_user=receipt.end_user)
    held, arrivals = [], receipts.arrivals_in(receipt)
    for id, number in given.items():
        rule, today = then[id, number].as_cell(), now.get(id)
        gone = not today or reach.exclusion_reason(today, agent)
        changed = today and today.state.difference_from(rule.state).keys() & BINDING
        held.append(
            DeliveredRule(rule, "withdrawn since" if gone else "changed since" if changed else "", arrivals[id])
        )
    others = [rule for rule in now.values() if rule.id not in given and rule.updated_at > receipt.created_at]
    missing, perhaps = ([r for r in others if reach.binds(r, agent) == how] for how in (reach.ALWAYS, reach.SOMETIMES))
    return DeliveredRules(receipt, held, missing, perhaps)


@dataclass(frozen=True)
class Trail:
    receipt: Receipt
    version: int
    writes: list[AuditEvent]


def trails(cell: Cell, before: datetime | None = None) -> list[Trail]:
    """Return the last sessions that were given this cell, each with what it wrote from then on."""
    found = Receipt.objects.filter(receipts.containing_cell(cell.id)).exclude(cut__contains=[cell.id])
    found = found.filter(created_at__lt=before) if before else found
    sessions: dict[tuple[UUID, str], Receipt] = {}
    for receipt in found.select_related("actor", "rules").order_by("-created_at")[:RECEIPTS_READ]:
        if len(sessions) == SESSIONS and (receipt.actor_id, receipt.session_id) not in sessions:
            break  # The next page begins here.
        sessions[receipt.actor_id, receipt.session_id] = receipt  # So the earliest stays.
    writes = AuditEvent.objects.filter(audit_filters.EVENT_FILTERS["writes"], subject_id__isnull=False)
    writes = writes.exclude(subject_id=cell.id).order_by("created_at")
    following = [
        writes.filter(actor=actor, session_id=session, created_at__gte=receipt.created_at).values("pk")[:WRITES]
        for (actor, session), receipt in sessions.items()
    ]
    ids: Any = reduce(QuerySet.union, following) if following else []
    events = list(AuditEvent.objects.filter(pk__in=ids).select_related("payload"))
    return [
        Trail(
            receipt,
            dict(receipts.rules_in(receipt) + receipts.memories_in(receipt))[cell.id],
            [event for event in events[::-1] if (event.actor_id, event.session_id) == key],
        )
        for key, receipt in sessions.items()
    ]
