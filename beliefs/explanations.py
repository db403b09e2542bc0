"""The evidence behind a belief, sorted by what it does."""

from dataclasses import dataclass
from datetime import datetime

from beliefs import reads
from beliefs.ledger import Ledger
from beliefs.models import Belief, BeliefVersion, Evidence
from beliefs.reads import Weighed
from governance.actors import Actor


@dataclass(frozen=True)
class Item:
    evidence: Evidence
    strength: float
    ended: bool
    counts: bool  # False if its source has a stronger item on this side.
    retraction: BeliefVersion | None


@dataclass(frozen=True)
class Explanation:
    weighed: Weighed
    supporting: list[Item]
    attacking: list[Item]
    ended: list[Item]


def explain(actor: Actor, belief: Belief, moment: datetime | None = None, scope: str = "") -> Explanation:
    ledger = Ledger([belief.id], moment, scope=scope)
    ledger.standing(belief.id)
    rows = sorted(ledger.recorded(belief.id), key=ledger.strength, reverse=True)
    stored = Evidence.objects.select_related("payload", "actor").in_bulk([row.id for row in rows])
    retracted = belief.versions.filter(change="retracted")
    retractions = {version.evidence_id: version for version in retracted.select_related("actor", "payload")}
    items, seen = [], set()
    for row in rows:
        side, ended = (row.source, row.supports), not ledger.counts(row)
        retraction = retractions.get(row.id) if row.until and row.until <= ledger.moment else None
        items.append(Item(stored[row.id], ledger.strength(row), ended, not ended and side not in seen, retraction))
        if not ended:
            seen.add(side)
    return Explanation(
        reads.weigh(actor, [belief], moment, scope)[0],
        [item for item in items if not item.ended and item.evidence.supports],
        [item for item in items if not item.ended and not item.evidence.supports],
        [item for item in items if item.ended],
    )
