"""Nominate passages from the segments of a reader's own partitions, by BM25 and by the signs of their vectors."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from cachetools import LRUCache, cached

from governance.sql import fetch
from memory.domain.packed_passages import ANY_PROJECT, BUCKET_SHIFT, Array, PackedPassages, project_number
from memory.recall.measures import Corpus
from memory.recall.query import Meaning, Query
from memory.recall.relevance import centring, term_weights
from memory.recall.scope import Scope

CACHED_BYTES = 256_000_000
SECOND_LOOK = 8  # For each passage that is wanted by meaning, so many get the closer estimate.
DIRECTORY = (
    "SELECT ARRAY(SELECT id FROM memory_segment WHERE data IS NOT NULL AND {buckets} ORDER BY size DESC, id), ARRAY("
    "SELECT passage_id FROM memory_indexentry WHERE NOT packed AND {partitions} "
    "UNION ALL SELECT passage_id "
    "FROM unnest(ARRAY(SELECT id FROM memory_segment WHERE data IS NULL AND {buckets})) g, "
    "LATERAL (SELECT passage_id FROM memory_indexentry WHERE segment_id = g AND packed AND {partitions} OFFSET 0) e)"
)


class _Replaced(Exception):
    """A segment went between the reading of its name and of its data."""


@dataclass(frozen=True)
class Part:
    space: int
    passages: PackedPassages


@cached(LRUCache(CACHED_BYTES, lambda part: part.passages.size_in_bytes), condition=threading.Condition())
def _load(segment_id: UUID) -> Part:
    found = fetch(
        "SELECT space, data FROM memory_segment WHERE id = %s AND data IS NOT NULL", [segment_id], binary=True
    )
    if not found:
        raise _Replaced
    return Part(found[0][0], PackedPassages.from_bytes(found[0][1]))


def _read(partitions: list[int] | None) -> tuple[list[Part], list[int]]:
    """The segments that hold these partitions, or with None, all; and the ids of their loose passages."""
    if partitions is None:
        [[segments, loose]] = fetch(DIRECTORY.format(buckets="true", partitions="true"), ())
    else:
        statement = DIRECTORY.format(buckets="bucket = ANY(%(buckets)s)", partitions="partition = ANY(%(own)s::int[])")
        [[segments, loose]] = fetch(statement, {"own": partitions, "buckets": [n >> BUCKET_SHIFT for n in partitions]})
    try:
        return list(map(_load, segments)), loose
    except _Replaced:
        return _read(partitions)


class Nominator:
    """The packed passages that may be in a scope. Their rows are numbered through all the parts."""

    def __init__(self, scope: Scope) -> None:
        self.parts, self.loose = _read(scope.partitions)
        self.firsts = np.cumsum([0, *(len(part.passages.ids) for part in self.parts)]).tolist()
        self.ids, self.lengths = self._joined("ids"), self._joined("lengths")
        self.eligible = np.ones(len(self.ids), bool)
        if scope.partitions is not None:
            self.eligible &= _is_one_of(self._joined("partitions"), scope.partitions)
        if scope.projects and not scope.moment:  # A cell may have been in another project then.
            wanted = [ANY_PROJECT, *(project_number([name]) for name in scope.projects)]
            self.eligible &= _is_one_of(self._joined("projects"), wanted)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.eligible)) + len(self.loose)

    def lacks_vectors(self, space: int) -> bool:
        """Whether any segment has a passage without a vector of this space."""
        return any(part.space != space or part.passages.lacks_vectors for part in self.parts)

    def keep_only(self, passage_ids: Array) -> None:
        self.eligible &= np.isin(self.ids, passage_ids)

    def nominate(self, query: Query, count: int) -> tuple[list[int], Corpus]:
        """The ids of the best by keywords and the best by meaning, and the corpus of all the others."""
        rows, terms, counts = self._postings(query)
        corpus = self._corpus(self.eligible, terms, len(query.words))
        weights = term_weights(counts, self.lengths[rows], corpus) * corpus.rarity[terms]
        scores: Array = np.bincount(rows, weights, len(self.ids))
        matching = np.flatnonzero(scores)
        best = matching[_highest(scores[matching], count)]
        if query.meaning:
            best = np.union1d(best, self._nearest(query.meaning, centring(scores[best], corpus), count))
        (others := self.eligible.copy())[best] = False
        return self.ids[best].tolist(), self._corpus(others, terms[others[rows]], len(query.words))

    def _joined(self, name: str) -> Array:
        return np.concatenate([getattr(part.passages, name) for part in self.parts] or [np.empty(0, np.int64)])

    def _corpus(self, chosen: Array, terms: Array, width: int) -> Corpus:
        size = int(np.count_nonzero(chosen))
        frequencies = np.bincount(terms, minlength=width).astype(float)
        return Corpus(size, float((self.lengths * chosen).sum()) / max(size, 1), frequencies)

    def _postings(self, query: Query) -> tuple[Array, Array, Array]:
        """Wherever an eligible passage has a term: the row, the term's place in the query, and how often."""
        wanted = np.array(query.spellings, np.int64).ravel()
        found: list[Any] = [
            (rows + np.intp(first), np.full(len(rows), place % len(query.words), np.int8), counts)
            for first, part in zip(self.firsts, self.parts, strict=False)
            for place, rows, counts in part.passages.postings(wanted)
        ]
        rows, terms, counts = map(np.concatenate, zip(*found or [np.empty((3, 0), np.intp)], strict=True))
        kept = self.eligible[rows]
        return rows[kept], terms[kept], counts[kept].astype(np.float32)

    def _nearest(self, meaning: Meaning, centring: float, count: int) -> Array:
        vector, rough = meaning.toward(centring).astype(np.float32), np.full(len(self.ids), np.nan, np.float32)
        usable = [
            (first, part.passages)
            for first, part in zip(self.firsts, self.parts, strict=False)
            if part.space == meaning.model.space and len(part.passages.centre)
        ]
        for first, passages in usable:
            rough[first : first + len(passages.ids)] = passages.rough_cosines(vector)
        known = np.flatnonzero(self.eligible & ~np.isnan(rough))
        likely = known[_highest(rough[known], SECOND_LOOK * count)]
        for first, passages in usable:
            if len(own := likely[(first <= likely) & (likely < first + len(passages.ids))]):
                rough[own] = passages.cosines(vector, own - first)
        return likely[_highest(rough[likely], count)]


def _is_one_of(numbers: Array, wanted: Collection[int]) -> Array:
    return np.logical_or.reduce([numbers == number for number in wanted])


def _highest(scores: Array, count: int) -> Array:
    """The places of the highest scores. Among equals it takes the last, which are the newest."""
    if len(scores) <= count:
        return np.arange(len(scores))
    least = np.partition(scores, -count)[-count]
    above = np.flatnonzero(scores > least)
    return np.concatenate([above, np.flatnonzero(scores == least)[len(above) - count :]])
