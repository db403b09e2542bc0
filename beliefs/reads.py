"""Which beliefs an actor gets to see, and how each stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from beliefs.ledger import Ledger
from beliefs.models import Belief, Evidence, Rivalry, Status
from beliefs.truth import BOTH, TRUE, Standing
from governance import tags
from governance.access import readable
from governance.actors import Actor
from governance.errors import NotFound
from governance.text import normalised
from memory.domain.passages import text_digest

AT_ONCE = 2000


@dataclass(frozen=True)
class Weighed:
    belief: Belief
    standing: Standing
    evidence_count: int
    rivals: Sequence[UUID]  # Those that the reader sees, and that have support too.

    @property
    def conflict(self) -> bool:
        return self.standing.state == BOTH or (self.standing.state == TRUE and bool(self.rivals))


def digest_of_claim(claim: str) -> UUID:
    """Hash a claim. A capital at the start and a full stop at the end make no other claim. Case elsewhere may."""
    text = normalised(claim).removesuffix(".")
    return text_digest(text[:1].lower() + text[1:])


def live(actor: Actor, moment: datetime | None = None) -> QuerySet[Belief]:
    """Return the active beliefs that the actor may read: even at a past moment, never what has since been deleted."""
    found = Belief.objects.filter(readable(actor), status=Status.ACTIVE)
    return found.filter(created_at__lte=moment) if moment else found


def get_belief(actor: Actor, belief_id: UUID | str, field: str = "") -> Belief:
    visible = Belief.objects.filter(readable(actor)) if actor.reads_all else live(actor)
    belief = visible.select_related("owner").filter(pk=belief_id).first()
    if not (belief and (actor.reads_all or is_intact(belief))):
        problem = f"There is no belief {belief_id}."
        raise NotFound(problem, fields={field: [problem]} if field else None)
    return belief


def get_evidence(actor: Actor, evidence_id: UUID) -> Evidence:
    found = Evidence.objects.select_related("belief", "payload").filter(readable(actor, "belief__"), pk=evidence_id)
    if not actor.reads_all:
        shown = Q(status__in=(Status.ACTIVE, Status.RETRACTED)) | Q(actor=actor.principal)
        found = found.filter(shown, belief__status=Status.ACTIVE)
    if not (evidence := found.first()):
        raise NotFound("There is no such evidence.")
    return evidence


def is_intact(belief: Belief) -> bool:
    return belief.digest == digest_of_claim(belief.claim)


def rivalries(ids: Collection[UUID]) -> QuerySet[Rivalry]:
    return Rivalry.objects.filter(Q(older__in=ids) | Q(newer__in=ids))


def _rivals_of(actor: Actor, ids: Collection[UUID], moment: datetime | None = None) -> dict[UUID, list[UUID]]:
    pairs = list(rivalries(ids).values_list("older", "newer"))
    named = {pk for pair in pairs for pk in pair}
    seen = set(live(actor, moment).filter(pk__in=named).values_list("pk", flat=True))
    rivals: dict[UUID, list[UUID]] = defaultdict(list)
    for pair in pairs:
        for belief_id, rival_id in (pair, pair[::-1]):
            rivals[belief_id] += [rival_id] if rival_id in seen else []  # Every id gets a key, which `weigh` reads.
    return rivals


def weigh(actor: Actor, beliefs: Iterable[Belief], moment: datetime | None = None, scope: str = "") -> list[Weighed]:
    chosen = [belief for belief in beliefs if actor.reads_all or is_intact(belief)]
    if not chosen:
        return []
    ids, summaries = [belief.id for belief in chosen], [belief for belief in chosen if belief.is_summary]
    cited = list(Evidence.objects.filter(belief__in=summaries, premise__isnull=False).values_list("belief", "premise"))
    rivals = _rivals_of(actor, [*ids, *(premise for _, premise in cited)], moment)
    for summary, premise in cited:
        rivals[summary] += [rival for rival in rivals[premise] if rival not in rivals[summary]]
    ledger = Ledger([*ids, *rivals], moment, scope=scope)
    return [
        Weighed(
            belief,
            ledger.standing(belief.id) if belief.status == Status.ACTIVE else Standing(),
            len(ledger.counting(belief.id)),
            [other for other in rivals[belief.id] if ledger.standing(other).state in (TRUE, BOTH)],
        )
        for belief in chosen
    ]


def weigh_each(actor: Actor, beliefs: QuerySet[Belief], moment: datetime | None = None) -> Iterator[Weighed]:
    """Weigh the beliefs in batches, newest first. Truth is not stored, so a filter on it has to go through this."""
    rest, size = (ordered := beliefs.select_related("owner").order_by("-sequence")), 100
    while batch := list(rest[:size]):
        yield from weigh(actor, batch, moment)
        rest, size = ordered.filter(sequence__lt=batch[-1].sequence), min(size * 4, AT_ONCE)


def derived_from(actor: Actor, ids: Collection[UUID]) -> list[Belief]:
    """Return the readable beliefs that rest on these, directly or not, the nearest first."""
    found: dict[UUID, Belief] = {}
    while ids:
        level = live(actor).select_related("owner").filter(evidence__premise__in=ids).exclude(pk__in=found)
        found |= (new := {belief.id: belief for belief in level})
        ids = list(new)
    return list(found.values())


def has_grants(handle: str) -> bool:
    return Belief.objects.filter(tags__overlap=[f"{name}:{handle}" for name in tags.ACCESS]).exists()
