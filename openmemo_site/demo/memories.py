"""What the demo's agents have learned."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from governance.actors import Actor
from memory.cells import edits
from openmemo_site.demo.clock import days_ago
from openmemo_site.demo.team import Team, cell_of, write

SHARED = {"visibility": "shared"}
POSTMORTEM = """# Postmortem: checkout outage after release 4.18

Checkout was slow or failing for 41 minutes. About 1,900 orders were delayed, and none was lost.

## Cause

Release 4.18 added the invoice worker, which opened one database connection for each invoice. At the monthly billing \
run it took all 200 connections on db-01. Checkout shares that pool, so its requests queued until they timed out.

## Detection

The latency alert fired nine minutes after the release. It named checkout, so the first quarter of an hour went to the \
payment provider, which was healthy. No alert watched the connection pool.

## Recovery

The on-call engineer rolled back the release. Latency was normal two minutes later, and the delayed orders were \
replayed from the queue that afternoon.

## Follow-ups

- Cap the invoice worker at 10 connections.
- Alert when any pool is 80% full.
- Give checkout a PgBouncer pool of its own.
- Rehearse the monthly billing run on staging before each release that touches it.
"""


def _scene(actor: Actor, name: str, days: int, *notes: tuple[str, str], **fields: Any) -> None:
    for minute, (cell_type, content) in enumerate(notes):
        with days_ago(days - minute / 144):
            write(actor.in_session(name), content, cell_type=cell_type, scene=name, **fields)


def load(team: Team) -> None:
    _scene(
        team.deployer,
        "checkout-outage",
        12,
        ("observation", "Checkout latency rose to 9 seconds right after release 4.18."),
        ("observation", "The connection pool on db-01 was exhausted by the new invoice worker."),
        ("decision", "We rolled back 4.18 and capped the invoice worker at 10 connections."),
        **SHARED,
    )
    _scene(
        team.coder,
        "billing-refactor",
        5,
        ("decision", "Invoices are numbered per country, because tax offices require gapless sequences."),
        ("fact", "validateToken in src/auth/session.ts also refreshes tokens that are about to expire."),
        ("preference", "The billing team prefers small pull requests with one migration each."),
    )
    _scene(
        team.support,
        "ticket-20417",
        2,
        ("conversation", "Customer: my order arrived without its charger."),
        ("decision", "We sent a replacement charger by express delivery, free of charge."),
        ("preference", "This customer wants to be contacted by email, in German."),
    )
    write(team.deployer, POSTMORTEM, collection="docs", scene="checkout-outage", **SHARED)
    write(team.coder, "队列端口错配导致任务无人消费", cell_type="observation", scene="invoice-worker")
    write(team.analyst, "Weekly revenue excludes refunds and test accounts.", "domain:analytics", **SHARED)
    write(
        team.platform,
        "The on-call engineer is paged through #ops-alerts.",
        "situation:incident",
        collection="contacts",
    )
    write(
        team.deployer,
        "Staging is frozen for the load test.",
        "skill:deploy",
        expires_at=timezone.now() + timedelta(days=3),
        **SHARED,
    )
    database = cell_of(write(team.deployer, "Production runs PostgreSQL 16 on db-01.", "domain:database", **SHARED))
    edits.edit_cell(
        actor=team.deployer,
        cell_id=database.id,
        version=1,
        changes={"content": "Production runs PostgreSQL 18 on db-01, with a read replica on db-02."},
        reason="Upgraded in the November maintenance window.",
    )
