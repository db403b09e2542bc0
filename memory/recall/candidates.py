"""Choose the passages to measure: all of a small scope, or what the index nominates from a large one."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from governance.constitution import Constitution
from governance.sql import fetch
from memory.domain.dates import occurrences
from memory.domain.packed_passages import Array
from memory.recall.measures import Column, Corpus, Gathered, Measures
from memory.recall.nomination import Nominator
from memory.recall.passage_scores import among, in_scene_named, measure
from memory.recall.query import Query
from memory.recall.ranking import rank
from memory.recall.relevance import relevance
from memory.recall.scope import OF_CELL, Scope

ALWAYS_EXACT = 800  # Up to about here, measuring every passage costs no more than choosing among them.
NOMINATED = 80  # By keywords, and again by meaning.
WIDER = 8
FROM_A_TIME_OR_SCENE = 300
ANCHORS = 15


class Nominees(NamedTuple):
    given: int  # How many the index gave.
    in_scope: Column  # For each of those that is in scope, its cell's sequence.
    measures: Measures  # Of those, and of the passages that are loose, or of the time or scene asked for.
    others: Corpus


def gather(scope: Scope, query: Query, policy: Constitution, wanted: int) -> Gathered | None:
    # Whoever reads every partition often asks about one agent or one end user, so that is tried first.
    if scope.partitions is None and len(_passages_in(scope, ALWAYS_EXACT + 1)) <= ALWAYS_EXACT:
        return _all_of(scope, query)
    if len(index := Nominator(scope)) <= ALWAYS_EXACT:
        return _all_of(scope, query)
    count = max(NOMINATED, 2 * wanted)
    nominees = _nominate(index, scope, query, count)
    if len(nominees.in_scope) < nominees.given / WIDER:  # The scope is a small part of its partitions.
        if len(in_scope := _passages_in(scope)) <= ALWAYS_EXACT:
            return _all_of(scope, query)
        index.keep_only(in_scope)
        nominees = _nominate(index, scope, query, count)
    # Others may have taken the places: cells out of scope, old versions, or a few long cells.
    enough = max(count // 2, 2 * wanted)
    while len(np.unique(nominees.in_scope)) < enough and nominees.given >= count:
        nominees = _nominate(index, scope, query, count := WIDER * count)
    if not len(found := nominees.measures):
        return None
    unembedded = _any_unembedded(found) or bool(
        query.model and index.lacks_vectors(query.model.space) and _awaits_worker(scope)
    )
    return _with_scenes(scope, query, policy, Gathered(found, nominees.others + Corpus.of(found), {}, unembedded))


def _all_of(scope: Scope, query: Query) -> Gathered | None:
    found = measure(scope, query)
    return Gathered(found, Corpus.of(found), unembedded=_any_unembedded(found)) if len(found) else None


def _passages_in(scope: Scope, limit: int | None = None) -> Array:
    [[packed]] = fetch(
        f"SELECT string_agg(int8send(id), '') FROM (SELECT p.id FROM {scope.table()} "
        f"JOIN memory_passage p ON {OF_CELL} LIMIT {limit or 'ALL'}) found",
        binary=True,
    )
    return np.frombuffer(packed or b"", ">i8")


def _any_unembedded(found: Measures) -> bool:
    """Whether a cell has no vector at all. The end of a long one routinely waits for a moment."""
    return len(np.unique(found.sequence[~np.isnan(found.cosine)])) < len(np.unique(found.sequence))


def _nominate(index: Nominator, scope: Scope, query: Query, count: int) -> Nominees:
    best, others = index.nominate(query, count)
    passages = {*best, *index.loose}
    for condition in _boost_conditions(query):
        passages |= _newest(scope, condition)
    found = measure(scope, query, passages=passages)
    return Nominees(len(best), found.sequence[np.isin(found.passage, best)], found, others)


def _with_scenes(scope: Scope, query: Query, policy: Constitution, gathered: Gathered) -> Gathered:
    """Add the cells beside the best ones in their scenes."""
    found = gathered.measures
    if not (policy.recall.scene_context and (found.scene >= 0).any()):
        return gathered
    ranked = rank(gathered, relevance(found, gathered.corpus, query, policy.recall), policy, ANCHORS)
    if not (anchors := [int(found.sequence[hit.row]) for hit in ranked if found.scene[hit.row] >= 0]):
        return gathered
    before = _scene_order(scope, anchors)
    if others := {*before, *before.values()} - set(found.sequence.astype(int).tolist()):
        found += measure(scope, query, where=f"s.sequence = {among(others)}")
    return replace(gathered, measures=found, before=before)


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
    return bool(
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
