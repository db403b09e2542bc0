"""Finding beliefs: by a query, by a claim, and along what they have in common."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from beliefs import index, matching, reads
from beliefs.matching import EXACT, NEGATION, SAME, Related
from beliefs.models import Belief, Evidence, Status
from beliefs.reads import Weighed
from beliefs.truth import Standing
from governance.actors import Actor
from governance.text_search import containing
from memory.rules.delivery import compatible_with_tags
from openmemo.rules.tags import fold

POLICIES = ("surface", "conservative", "optimistic")
RELEVANT = 0.3
SEEDS, HOPS, FADING = 5, 2, 0.5
PER_SOURCE, MOST_SOURCES = 20, 20


@dataclass(frozen=True)
class Hit:
    weighed: Weighed
    similarity: float
    score: float
    hops: int = 0
    via: str = ""


def in_project(actor: Actor, project: str = "", moment: datetime | None = None) -> QuerySet[Belief]:
    return reads.live(actor, moment).filter(compatible_with_tags([f"project:{fold(project)}"] if project else []))


def search(
    actor: Actor,
    among: QuerySet[Belief],
    query: str,
    limit: int = 10,
    *,
    alpha: float = 0.7,
    conflict_policy: str = "surface",
    moment: datetime | None = None,
    least: float = RELEVANT,
) -> list[Hit]:
    """Return the best hits for a query. `alpha` is the share of similarity in the score; confidence has the rest."""
    if not among.exists():
        return []
    near = index.nearest(among, query, index.vector_of(query), max(limit * 3, 30))
    similarity = {candidate.belief.id: candidate.similarity for candidate in near if candidate.similarity >= least}
    hits = []
    relevant = (candidate.belief for candidate in near if candidate.belief.id in similarity)
    for weighed in reads.weigh(actor, relevant, moment):
        hopeful = weighed.conflict and conflict_policy == "optimistic"
        confidence = (Standing(weighed.standing.support) if hopeful else weighed.standing).confidence
        if not (weighed.conflict and conflict_policy == "conservative"):
            alike = similarity[weighed.belief.id]
            hits.append(Hit(weighed, alike, alpha * alike + (1 - alpha) * confidence))
    # Whoever asks for a claim in its own words gets it first, however low its confidence.
    digest = reads.digest_of_claim(query)
    return sorted(hits, key=lambda hit: (hit.weighed.belief.digest != digest, -hit.score))[:limit]


def matching_text(actor: Actor, text: str, most: int) -> tuple[Q, list[Belief]]:
    """For a person's search: a condition for the beliefs with these words or this meaning, and the nearest of them."""
    nearest = [hit.weighed.belief for hit in search(actor, reads.live(actor), text, most, alpha=1)]
    with_words = Q(*(containing(word, "claim") for word in text.split()))
    return with_words | Q(pk__in=[belief.id for belief in nearest]), nearest


def match(actor: Actor, among: QuerySet[Belief], claim: str) -> Related | None:
    """The belief that says this, or its opposite. One of the actor's own comes before another's."""
    for beliefs in (among.filter(owner=actor.principal), among):
        if exact := next(filter(reads.is_intact, matching.exactly(beliefs, claim)[:5]), None):
            return Related(exact, EXACT)
    return matching.neighbours(among, claim).first(SAME, NEGATION)


def multihop(
    actor: Actor, among: QuerySet[Belief], query: str, limit: int = 20, moment: datetime | None = None
) -> list[Hit]:
    """What the query finds; and then, at half the score for each step, what is linked to that."""
    found = {hit.weighed.belief.id: hit for hit in search(actor, among, query, SEEDS, moment=moment)}
    edge = list(found.values())
    for _ in range(HOPS):
        reached: dict[UUID, tuple[Hit, str]] = {}
        for hit in sorted(edge, key=lambda hit: -hit.score)[:limit]:
            for other, via in linked(among, hit.weighed.belief).items():
                reached.setdefault(other, (hit, via))
        edge = []
        for weighed in reads.weigh(actor, among.select_related("owner").filter(pk__in=reached.keys() - found), moment):
            start, via = reached[weighed.belief.id]
            edge.append(Hit(weighed, similarity=0, score=start.score * FADING, hops=start.hops + 1, via=via))
        found |= {hit.weighed.belief.id: hit for hit in edge}
    return sorted(found.values(), key=lambda hit: -hit.score)[:limit]


def linked(among: QuerySet[Belief], belief: Belief) -> dict[UUID, str]:
    """The beliefs one step away, and how each is linked."""
    counted, others = Evidence.objects.filter(status=Status.ACTIVE), among.exclude(pk=belief.pk)
    own = counted.filter(belief=belief)
    sharing = counted.filter(belief__in=others).order_by("-created_at").values_list("belief", flat=True)
    found: dict[UUID, str] = {}
    for source in dict.fromkeys(own.order_by("-created_at").values_list("source", flat=True)[:MOST_SOURCES]):
        found |= dict.fromkeys(sharing.filter(source=source)[:PER_SOURCE], "same source")
    found |= dict.fromkeys(sharing.filter(premise=belief)[:PER_SOURCE], "derived")
    found |= dict.fromkeys(others.filter(pk__in=own.values("premise")).values_list("pk", flat=True), "premise")
    pairs = {pk for pair in reads.rivalries([belief.id]).values_list("older", "newer") for pk in pair}
    return found | dict.fromkeys(others.filter(pk__in=pairs).values_list("pk", flat=True), "rival")
