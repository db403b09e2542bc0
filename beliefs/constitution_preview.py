"""What an amendment of the constitution would do to today's beliefs."""

from collections.abc import Iterator

from beliefs.ledger import Ledger
from beliefs.models import Belief, Status
from governance.constitution import Constitution

SAMPLE = 2000


def effects(old: Constitution, new: Constitution, query: str) -> Iterator[str]:
    if old.beliefs != new.beliefs:
        newest = Belief.objects.filter(status=Status.ACTIVE).order_by("-sequence")
        ids = list(newest.values_list("pk", flat=True)[:SAMPLE])
        ledger = Ledger(ids)
        before = [ledger.standing(pk).state for pk in ids]
        ledger.policy = new.beliefs
        ledger.move_to(ledger.moment)
        changed = sum(ledger.standing(pk).state != state for pk, state in zip(ids, before, strict=True))
        yield f"Of the latest {len(ids):,} beliefs, {changed:,} would change their truth state."
