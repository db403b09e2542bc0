"""What the demo team believes: one of each truth state, two rivals, and a conclusion that rests on a premise."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from beliefs import retraction, writes
from beliefs.drafts import ClaimDraft, EvidenceDraft
from governance.actors import Actor
from openmemo_site.demo.team import Team


def _item(source: str, content: str, days_ago: float, **fields: Any) -> EvidenceDraft:
    return EvidenceDraft(source, content, observed_at=timezone.now() - timedelta(days=days_ago), **fields)


def _believe(actor: Actor, claim: str, *evidence: EvidenceDraft, kind: str = "fact") -> writes.Written:
    return writes.believe(actor=actor, draft=ClaimDraft(claim, evidence, kind, visibility="shared"))


def load(team: Team) -> None:
    claim = "The payment provider retries failed webhooks"
    _believe(
        team.coder, claim, _item("provider-docs", "Its guide says that it retries for three days.", 150, weight=0.9)
    )
    mistaken = _believe(team.support, claim, _item("ticket-19802", "A refund arrived a day late.", 90, weight=0.4))
    retraction.retract(actor=team.support, evidence_id=UUID(mistaken.evidence_ids[0]), reason="That was the bank.")
    retries = _believe(team.analyst, claim, _item("webhook-log", "14 events arrived twice in one week.", 60))
    lost = _item(
        "incident-418", "37 events that failed in the outage never came again.", 12, weight=0.9, reliability=0.9
    )
    _believe(team.deployer, "The payment provider does not retry failed webhooks", lost)
    derived = _item("design-review", "Whatever we miss is sent again.", 20, premise_id=UUID(retries.id), weight=0.9)
    _believe(team.coder, "A short outage loses no payments", derived, kind="inference")
    _believe(team.analyst, "Webhook traffic peaks at the start of the month", _item("webhook-log", "It triples.", 30))
    _believe(team.deployer, "The orders database runs PostgreSQL 16", _item("runbook", "Stated in its header.", 200))
    _believe(team.coder, "The orders database runs PostgreSQL 17", _item("psql", "SELECT version()", 2, reliability=1))
    slow = _item("load-test", "p95 was the same with the cache off.", 5, polarity="attacks", weight=0.9)
    _believe(team.coder, "The product cache speeds up checkout", slow, kind="inference")
    _believe(
        team.analyst, "Orders will double this weekend", _item("forecast", "A sale starts.", 20), kind="prediction"
    )
