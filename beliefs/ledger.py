"""The standing of some beliefs at any time, from one reading of their evidence."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from beliefs import truth
from beliefs.models import Evidence, Status
from beliefs.truth import Force, Standing
from governance import constitution

MAX_CLOCK_SKEW = timedelta(days=1)  # Evidence dated further ahead waits, or it would not decay until then.
COLUMNS = ("id", "belief_id", "source", "supports", "weight", "reliability", "scope", "premise_id")
TIMES = ("observed_at", "expires_at", "since", "until")
OF_BELIEF = ("belief__belief_type", "belief__is_summary", "premise__status")


class Ledger:
    """`assumed` and `without` are a sandbox's. With a `scope`, evidence that has another scope is left out."""

    def __init__(
        self,
        belief_ids: Iterable[UUID],
        moment: datetime | None = None,
        *,
        scope: str = "",
        assumed: Mapping[UUID, str] | None = None,
        without: Collection[UUID] = (),
    ) -> None:
        self.policy, self.assumed = constitution.current().beliefs, assumed or {}
        self.items: dict[UUID, list[Any]] = defaultdict(list)
        counted = Evidence.objects.filter(status__in=(Status.ACTIVE, Status.RETRACTED)).order_by("created_at")
        counted = counted.filter(scope__in=("", scope)) if scope else counted
        wanted, read = set(belief_ids), set()
        while wanted:  # And their premises, and theirs.
            rows = list(counted.filter(belief__in=wanted).values_list(*COLUMNS, *TIMES, *OF_BELIEF, named=True))
            for row in rows:
                if row.id not in without:
                    self.items[row.belief_id].append(row)
            read |= wanted
            wanted = {row.premise_id for row in rows if row.premise_id} - read
        # Another node's clock may be a little ahead, and what it has stored is not in the future.
        stored = (item.until or item.since for rows in self.items.values() for item in rows)
        self.move_to(moment or max([timezone.now(), *stored]))

    def move_to(self, moment: datetime, *, by_observation: bool = False) -> None:
        """Set the time. `by_observation` counts evidence from when it was observed, even if it was recorded later."""
        self.moment, self.by_observation = moment, by_observation
        self.known: dict[UUID, Standing] = {pk: Standing.assumed(state) for pk, state in self.assumed.items()}

    def recorded(self, belief_id: UUID) -> list[Any]:
        return [
            item
            for item in self.items[belief_id]
            if (item.since <= self.moment and item.observed_at <= self.moment + MAX_CLOCK_SKEW)
            or (self.by_observation and item.observed_at <= self.moment)
        ]

    def counts(self, item: Any) -> bool:
        return not any(end and end <= self.moment for end in (item.expires_at, item.until))

    def counting(self, belief_id: UUID) -> list[Any]:
        return list(filter(self.counts, self.recorded(belief_id)))

    def standing(self, belief_id: UUID) -> Standing:
        todo = [belief_id]
        while todo:  # Premises first, and without recursion: a chain may be long. Writing refuses a circle.
            current = todo[-1]
            premises = {item.premise_id for item in self.items[current] if item.premise_id} - self.known.keys()
            if current not in self.known and (first := premises.difference(todo)):
                todo.append(first.pop())
            elif todo.pop() not in self.known:
                self.known[current] = self.weighed(current)
        return self.known[belief_id]

    def weighed(self, belief_id: UUID) -> Standing:
        items = self.counting(belief_id)
        own = truth.weigh(Force(i.source, i.supports, self.strength(i)) for i in items if not _is_citation(i))
        cited = [self.premise(i) if i in items else Standing() for i in self.recorded(belief_id) if _is_citation(i)]
        whole = truth.conjunction(cited) if cited else Standing()
        return Standing(own.support + whole.support, own.attack + whole.attack)

    def premise(self, item: Any) -> Standing:
        return self.known.get(item.premise_id, Standing()) if item.premise__status == Status.ACTIVE else Standing()

    def strength(self, item: Any) -> float:
        """Return an item's strength after decay. Call `standing` first."""
        if not self.counts(item):
            return 0
        if _is_citation(item):
            return self.premise(item).support
        half_life = self.policy.half_life(item.belief__belief_type)
        left = truth.decayed(item.weight * item.reliability, self.moment - item.observed_at, half_life)
        return truth.derived(left, self.premise(item)) if item.premise_id else left


def _is_citation(item: Any) -> bool:
    return bool(item.belief__is_summary and item.premise_id)
