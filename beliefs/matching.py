"""How a claim relates to those that are stored. Similarity only nominates; the judge decides."""

from dataclasses import dataclass, field

from django.db.models import QuerySet

from beliefs import index, negation, reads
from beliefs.models import Belief
from memory.inference.errors import ModelUnavailable
from memory.inference.runtime import Matrix
from memory.judge import DUPLICATE, Judgement, compare

EXACT, SAME, NEGATION, RIVAL, APART = "exact", "same", "negation", "rival", "apart"
JUDGED, NOMINATED = 6, 20
RELATED = 0.4  # Cosines.
LOOKS_ALIKE = 0.7
SURE = 0.9  # A merge cannot be undone, so the judge must be surer of it than of its other verdicts.


@dataclass(frozen=True)
class Related:
    belief: Belief
    relation: str
    cosine: float = 1


@dataclass
class Neighbours:
    vector: Matrix | None = None
    related: list[Related] = field(default_factory=list)
    judged: bool = True

    def first(self, *relations: str, among: QuerySet[Belief] | None = None) -> Related | None:
        found = [match for relation in relations for match in self.related if match.relation == relation]
        if among is not None:
            allowed = set(among.filter(pk__in=[match.belief.id for match in found]).values_list("pk", flat=True))
            found = [match for match in found if match.belief.id in allowed]
        return next(iter(found), None)

    @property
    def rivals(self) -> list[Belief]:
        return [match.belief for match in self.related if match.relation in (RIVAL, NEGATION)]

    @property
    def has_look_alike(self) -> bool:
        return any(match.relation != EXACT and match.cosine >= LOOKS_ALIKE for match in self.related)


def exactly(among: QuerySet[Belief], claim: str) -> QuerySet[Belief]:
    return among.select_related("owner").filter(digest=reads.digest_of_claim(claim)).order_by("sequence")


def neighbours(among: QuerySet[Belief], claim: str) -> Neighbours:
    found = Neighbours(vector := index.vector_of(claim), judged=vector is not None)
    found.related += [Related(belief, EXACT) for belief in exactly(among, claim)[:JUDGED]]
    others = among.filter(is_summary=False).exclude(digest=reads.digest_of_claim(claim))
    near = [hit for hit in index.nearest(others, claim, vector, NOMINATED) if reads.is_intact(hit.belief)]
    # Models put a claim and its denial close together, but not always closest.
    near.sort(key=lambda hit: not denies(claim, hit.belief.claim))
    near = [hit for hit in near[:JUDGED] if hit.similarity >= RELATED]
    judgements: list[Judgement | None]
    try:
        judgements = [compare(claim, hit.belief.claim) for hit in near]
    except ModelUnavailable:
        judgements, found.judged = [None] * len(near), False
    for hit, judgement in zip(near, judgements, strict=True):
        found.related.append(Related(hit.belief, _relation(claim, hit.belief.claim, judgement), hit.cosine))
    return found


def denies(a: str, b: str) -> bool:
    return bool((plain := negation.opposed(a, b)) and negation.same_words(*plain))


def _relation(a: str, b: str, judgement: Judgement | None) -> str:
    if denies(a, b):
        return NEGATION
    if judgement and judgement.is_conflict:
        reworded = (plain := negation.opposed(a, b)) and _is_same(compare(*plain))
        return NEGATION if reworded else RIVAL
    return SAME if judgement and _is_same(judgement) else APART


def _is_same(judgement: Judgement) -> bool:
    return judgement.verdict == DUPLICATE and judgement.score >= SURE
