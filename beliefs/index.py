"""Finding claims by meaning and by words."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from beliefs.models import DIMENSIONS, Belief, ClaimIndex
from governance.secret_detection import masked
from governance.sql import fetch
from memory.domain.search_terms import term_id, terms
from memory.inference.catalog import JUDGE_EMBEDDER
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.inference.runtime import Matrix

MEASURED_WHOLE = 1000
NOMINATED = 60
MOST_TERMS = 24
BY_WORDS = 0.6  # The similarity of a claim that has every word of the query.


class Near(NamedTuple):
    belief: Belief
    cosine: float
    similarity: float


def model() -> Embedder | None:
    try:
        return found if (found := embedder(JUDGE_EMBEDDER)).dimensions == DIMENSIONS else None
    except ModelUnavailable:
        return None


def vector_of(text: str) -> Matrix | None:
    return found.passages([masked(text)])[0] if (found := model()) else None


def row_for(belief: Belief, vector: Matrix | None, *, judged: bool) -> ClaimIndex:
    words = sorted(set(map(term_id, terms(belief.claim))))
    row = ClaimIndex(belief=belief, terms=words, embedding=vector, judged=judged and vector is not None)
    row.space = found.space if (found := model()) else None
    return row


def _comparable_spaces() -> set[int | None]:
    """The spaces that stand for the present model. Where the model is unrecorded, it was an English one."""
    if not (found := model()):
        return set()
    return {found.space} if settings.MULTILINGUAL else {found.space, None}


def of_another_model() -> Q:
    """The rows that wait to be embedded again."""
    if not (spaces := _comparable_spaces()):
        return Q(pk__in=[])
    return ~Q(*(Q(space=space) for space in spaces), _connector=Q.OR)


def nearest(among: QuerySet[Belief], text: str, vector: Matrix | None, most: int = NOMINATED) -> list[Near]:
    """Return the beliefs that are most similar to `text`, the best first."""
    if not (sample := list(among.values_list("pk", flat=True)[: MEASURED_WHOLE + 1])):
        return []
    words = set(list(dict.fromkeys(map(term_id, terms(text, query=True))))[:MOST_TERMS])
    ids = sample if len(sample) <= MEASURED_WHOLE else _candidate_ids(among, words, vector, max(most, NOMINATED))
    rows = fetch(
        "SELECT belief_id, terms, space, halfvec_send(embedding) FROM beliefs_claimindex WHERE belief_id = ANY(%s)",
        [ids],
        binary=True,
    )
    scores, spaces = {}, _comparable_spaces()
    for belief_id, own, space, raw in rows:
        cosine = 0.0
        if vector is not None and raw is not None and space in spaces:
            cosine = min(float(np.frombuffer(raw, ">f2", offset=4) @ vector), 1)
        scores[belief_id] = cosine, max(cosine, BY_WORDS * len(words.intersection(own)) / max(len(words), 1))
    best = sorted(scores, key=lambda pk: -scores[pk][1])[:most]
    beliefs = Belief.objects.select_related("owner").in_bulk(best)
    return [Near(beliefs[pk], *scores[pk]) for pk in best]


@transaction.atomic
def _candidate_ids(among: QuerySet[Belief], words: Collection[int], vector: Matrix | None, most: int) -> list[UUID]:
    """In a large scope: the nearest by HNSW, and those with every word, which finds names and numbers."""
    _set_locally({"hnsw.iterative_scan": "relaxed_order", "hnsw.ef_search": str(min(most, 1000)), "enable_sort": "off"})
    found: list[UUID] = []
    if vector is not None:
        by_meaning = among.order_by(MaxInnerProduct("index__embedding", HalfVector(vector)))
        found += by_meaning.filter(index__embedding__isnull=False).values_list("pk", flat=True)[:most]
    _set_locally({"enable_sort": "on", "enable_seqscan": "off"})
    if words:
        found += among.filter(index__terms__contains=list(words)).values_list("pk", flat=True)[:most]
    _set_locally({"enable_seqscan": "on"})  # The caller's transaction may go on.
    return found


def _set_locally(settings: dict[str, str]) -> None:
    fetch(
        "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) given (name, value)",
        [list(settings), list(settings.values())],
    )
