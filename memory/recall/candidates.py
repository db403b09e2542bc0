"""Choose the passages to measure: all of a small scope, or what the indexes nominate from a large one."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from django.db import transaction

from governance.constitution import Constitution
from governance.sql import fetch
from memory.domain.dates import occurrences
from memory.recall import keywords
from memory.recall.measures import Corpus, Gathered, Measures
from memory.recall.passage_scores import among, in_scene_named, measure
from memory.recall.query import Meaning, Query
from memory.recall.ranking import rank
from memory.recall.relevance import centring, relevance
from memory.recall.scope import OF_CELL, Scope
from memory.storage.embedding_backlog import WIDEST_INDEXED
from memory.storage.vectors import literal

ALWAYS_EXACT = 1500
NOMINATED = 80  # By keywords, and again by meaning.
FROM_A_TIME_OR_SCENE = 300
ANCHORS = 15
# Planner estimates are poor for arrays and vectors, and a wrong guess here would read the whole table.
INDEXES_ONLY = {"enable_seqscan": "off", "hnsw.iterative_scan": "relaxed_order", "hnsw.ef_search": NOMINATED}


def gather(scope: Scope, query: Query, policy: Constitution, wanted: int) -> Gathered | None:
    most, cells = exact_scan_limit(), scope.size()
    if cells <= most and len(found := measure(scope, query, limit=2 * most)) < 2 * most:
        return Gathered(found, Corpus.of(found), unembedded=_any_unembedded(found)) if len(found) else None
    with transaction.atomic():
        fetch("SELECT " + ", ".join(f"set_config('{name}', '{value}', true)" for name, value in INDEXES_ONLY.items()))
        return _nominate(scope, query, policy, wanted, cells, max(NOMINATED, 2 * wanted))


def exact_scan_limit() -> int:
    """Scanning a scope costs its size. Filtering the vector index costs the store over its size. They cross here."""
    [[stored]] = fetch("SELECT reltuples FROM pg_class WHERE oid = 'memory_passage'::regclass", ())
    return max(ALWAYS_EXACT, math.isqrt(300 * int(max(stored, 0))))


def _any_unembedded(found: Measures) -> bool:
    """Whether a cell has no vector at all. The end of a long one routinely waits for a moment."""
    return len(np.unique(found.sequence[~np.isnan(found.cosine)])) < len(np.unique(found.sequence))


def _nominate(
    scope: Scope, query: Query, policy: Constitution, wanted: int, cells: float, count: int
) -> Gathered | None:
    corpus, scores = keywords.nominate(scope, query, count, cells)
    passages = set(scores)
    if query.meaning:
        passages |= _nearest(scope, query.meaning, centring(np.array([*scores.values()]), corpus), count, wanted)
    for condition in _boost_conditions(query):
        passages |= _newest(scope, condition)
    if not len(found := measure(scope, query, where=f"p.id = {among(passages)}", limit=len(passages))):
        return None
    if len(np.unique(found.sequence)) < 2 * wanted <= count <= len(found) and count < ALWAYS_EXACT:
        return _nominate(scope, query, policy, wanted, cells, 4 * count)  # A few long cells took all the places.
    gathered = Gathered(found, corpus, {}, _any_unembedded(found) or _awaits_worker(scope))
    ranked = rank(gathered, relevance(found, corpus, query, policy.recall), policy, ANCHORS)
    anchors = [int(found.sequence[hit.row]) for hit in ranked if found.scene[hit.row] >= 0]
    if not (anchors and policy.recall.scene_context):
        return gathered
    before = _scene_order(scope, anchors)
    if others := {*before, *before.values()} - set(found.sequence.astype(int).tolist()):
        found += measure(scope, query, where=f"s.sequence = {among(others)}", limit=ALWAYS_EXACT)
    return replace(gathered, measures=found, before=before)


def _nearest(scope: Scope, meaning: Meaning, centring: float, count: int, needed: int) -> set[int]:
    model, vector = meaning.model, literal(meaning.toward(centring))
    found = []
    if model.dimensions <= WIDEST_INDEXED:
        found = fetch(
            f"SELECT hit.id FROM memory_vector v, LATERAL (SELECT p.id, p.cell_id FROM memory_passage p, "
            f"LATERAL (SELECT FROM {scope.table()} WHERE {OF_CELL} LIMIT 1) visible WHERE p.digest = v.digest "
            f"LIMIT {needed}) hit WHERE v.space = {model.space} "
            f"ORDER BY v.embedding::halfvec({model.dimensions}) <#> '{vector}' LIMIT {count}"
        )
    if len(found) < count:  # The index gave up among other people's vectors.
        found = fetch(
            f"SELECT p.id FROM {scope.table()} JOIN memory_passage p ON {OF_CELL} JOIN memory_vector v ON "
            f"v.digest = p.digest AND v.space = {model.space} ORDER BY v.embedding <#> '{vector}' LIMIT {count}"
        )
    return {passage for [passage] in found}


def _boost_conditions(query: Query) -> list[str]:
    """Conditions for cells that rank higher for another reason than their text."""
    spans = [span for period in query.periods for span in occurrences(period)]
    dated = " OR ".join(f"s.observed_at BETWEEN to_timestamp({a}) AND to_timestamp({math.ceil(b)})" for a, b in spans)
    return list(filter(None, [dated, query.prefer_scene and in_scene_named(query.prefer_scene)]))


def _newest(scope: Scope, condition: str) -> set[int]:
    found = fetch(
        f"SELECT p.id FROM (SELECT * FROM {scope.table()} WHERE {condition} ORDER BY s.observed_at DESC "
        f"LIMIT {FROM_A_TIME_OR_SCENE}) s JOIN memory_passage p ON {OF_CELL} LIMIT {2 * FROM_A_TIME_OR_SCENE}"
    )
    return {passage for [passage] in found}


def _awaits_worker(scope: Scope) -> bool:
    """Whether the first passage of any cell in scope still waits to be embedded."""
    [[waiting]] = fetch("SELECT EXISTS (SELECT FROM memory_waitingpassage)")
    return waiting and bool(
        fetch(
            f"SELECT FROM memory_waitingpassage w JOIN memory_passage p ON p.id = w.passage_id JOIN {scope.table()} "
            f"ON {OF_CELL} WHERE NOT EXISTS (SELECT FROM memory_passage e WHERE e.cell_id = p.cell_id "
            "AND e.since_version = p.since_version AND e.start < p.start) LIMIT 1"
        )
    )


def _scene_order(scope: Scope, anchors: list[int]) -> dict[int, int]:
    """For each anchor and the two cells on either side of it: which comes before which."""

    def two(comparison: str, direction: str) -> str:
        return (
            f"ARRAY(SELECT n.sequence FROM {scope.table('n')} WHERE n.scene_id = s.scene_id "
            f"AND n.sequence {comparison} s.sequence ORDER BY n.sequence {direction} LIMIT 2)"
        )

    chains = fetch(
        f"SELECT {two('<', 'DESC')} || s.sequence || {two('>', 'ASC')} FROM {scope.table()} "
        f"WHERE s.sequence = {among(anchors)}"
    )
    return {later: earlier for [chain] in chains for earlier, later in pairwise(sorted(chain))}
