"""The judge's models, with their results cached."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from governance import lanes
from governance.secret_detection import masked
from memory.domain.passages import text_digest
from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER, Role
from memory.inference.loading import embedder, load
from memory.inference.runtime import Matrix
from memory.judge import classifier, nomination
from memory.judge.nomination import Profile
from memory.judge.prompts import Pair
from memory.judge.statements import statements
from memory.models import PairScore, Vector, VectorSpace
from memory.storage.vectors import cached_vectors

WORTH_A_SECOND_LOOK = 0.2
MOST_KEPT = 200_000  # Scores, and again vectors.
PRUNED_AT_ONCE = 5000


class Chances(NamedTuple):
    conflict: float
    duplicate: float


def sentence_vectors(texts: Sequence[str]) -> Matrix:
    return cached_vectors(embedder(JUDGE_EMBEDDER), texts)


def profiles_of(texts: Sequence[str]) -> list[Profile]:
    return nomination.profiles_of([statements(masked(text)) for text in texts], sentence_vectors)


def score_pairs(pairs: Sequence[Pair]) -> list[Chances]:
    """Score each pair. Most are plainly compatible, and the others are read the other way round too."""
    first = read(pairs)
    doubtful = [pair for pair in first if max(first[pair]) > WORTH_A_SECOND_LOOK]
    second = read([(b, a) for a, b in doubtful])
    both_ways = [(first[a, b], second.get((b, a), first[a, b])) for a, b in pairs]
    return [Chances((ab.conflict + ba.conflict) / 2, min(ab.duplicate, ba.duplicate)) for ab, ba in both_ways]


def read(pairs: Sequence[Pair], role: Role = JUDGE) -> dict[Pair, Chances]:
    """Score each pair in the order given."""
    if not pairs:
        return {}
    digests = {pair: text_digest("\0".join([load(role)[1], *pair])) for pair in pairs}
    known = dict(PairScore.objects.filter(pk__in=digests.values()).values_list("digest", "scores"))
    if missing := {digest: pair for pair, digest in digests.items() if digest not in known}:
        lanes.move_to(lanes.JUDGING)
        known |= dict(zip(missing, classifier.chances(list(missing.values()), role)[:, :2].tolist(), strict=True))
        rows = [PairScore(digest=digest, scores=known[digest]) for digest in sorted(missing)]
        PairScore.objects.bulk_create(rows, ignore_conflicts=True)
    return {pair: Chances(*known[digest]) for pair, digest in digests.items()}


def prune() -> int:
    """Drop some of the oldest scores and vectors beyond the limit, and return how many."""
    vectors = Vector.objects.exclude(space__in=VectorSpace.objects.values("pk"))  # Those that recall has no use for.
    newest_first: list[QuerySet[Any]] = [PairScore.objects.order_by("-created_at"), vectors.order_by("-pk")]
    return sum(
        rows.filter(pk__in=rows.values("pk")[MOST_KEPT : MOST_KEPT + PRUNED_AT_ONCE]).delete()[0]
        for rows in newest_first
    )
