"""Measure passages against a query, among the cells that the caller may read."""

from collections.abc import Collection

import numpy as np
from psycopg.sql import quote

from governance.sql import fetch
from memory.domain.packed_passages import ARRAY_HEADER, Array, bigints_in
from memory.domain.state import CellType
from memory.models import Cell
from memory.recall.measures import Column, Measures
from memory.recall.query import Query
from memory.recall.scope import OF_CELL, Scope
from memory.recall.vector_cache import stored_vectors

TYPES = ", ".join(map(quote, CellType.values))
STAGES = ", ".join(map(quote, Cell.Stage.values))
COLUMNS = {
    "passage": "p.id",
    "sequence": "s.sequence",
    "version": "s.version",
    "scene": "coalesce(uuid_hash_extended(s.scene_id, 0) & 4503599627370495, -s.sequence)",  # A float holds 52 bits.
    "observed": "date_part('epoch', s.observed_at)",
    "cell_type": f"array_position(ARRAY[{TYPES}], s.cell_type::text) - 1",
    "confidence": "s.confidence",
    "importance": "s.importance",
    "stage": f"array_position(ARRAY[{STAGES}], s.stage::text) - 1",
    "idle": "coalesce(date_part('epoch', now() - s.touched_at), 0)",
    "successes": "s.successes",
    "failures": "s.failures",
    "start": "p.start",
    "end": "p.end",
    "length": "cardinality(p.terms)",
}


def among(numbers: Collection[int]) -> str:
    return f"ANY('{{{','.join(str(int(number)) for number in numbers)}}}'::bigint[])"


def in_scene_named(name: str) -> str:
    return f"s.scene_id IN (SELECT id FROM memory_scene WHERE name = {quote(name)})"


def measure(scope: Scope, query: Query, *, where: str = "true", passages: Collection[int] | None = None) -> Measures:
    """Measure the passages in scope, or just these. Rows come as bytes, which numpy reads quicker than the driver."""
    source = f"{scope.table()} JOIN memory_passage p ON {OF_CELL}"
    if passages is not None:  # The limit keeps the planner from reading the scope instead.
        source = f"memory_passage p, LATERAL (SELECT * FROM {scope.table()} WHERE {OF_CELL} LIMIT 1) s"
        where = f"p.id = {among(passages)}"
    preferred = f"coalesce({in_scene_named(query.prefer_scene)}, false)::int" if query.prefer_scene else "0"
    values = [*COLUMNS.values(), preferred]
    [[packed, terms]] = fetch(
        f"SELECT string_agg(uuid_send(p.digest) || array_send(ARRAY[{', '.join(values)}]::float8[]), ''), "
        f"string_agg(substr(array_send(p.terms), {ARRAY_HEADER + 1}), '') FROM {source} WHERE {where}",
        binary=True,
    )
    item = [("size", ">i4"), ("value", ">f8")]
    shape = [("digest", "V16"), ("header", f"V{ARRAY_HEADER}"), ("items", item, (len(values),))]
    rows = np.frombuffer(packed or b"", shape)
    named = dict(zip([*COLUMNS, "preferred"], rows["items"]["value"].astype(np.float64).T, strict=True))
    counts = _counts(bigints_in(terms or b""), named["length"], query.spellings, query.speakers)
    cosine, commonness = _cosines(query, rows["digest"].tolist())
    return Measures(**named, **counts, cosine=cosine, commonness=commonness)


def _counts(terms: Array, lengths: Column, spellings: list[list[int]], speakers: list[int]) -> dict[str, Column]:
    """`terms` has those of all the passages, one after another."""
    counts, by_speaker = np.zeros((len(lengths), len(spellings[0]))), np.zeros(len(lengths))
    row_of = np.repeat(np.arange(len(lengths)), lengths.astype(np.intp))
    for spelling in np.array(spellings, np.int64):
        places, found = np.nonzero(spelling[:, None] == terms)
        np.add.at(counts, (row_of[found], places), 1)
    by_speaker[row_of[(np.array(speakers, np.int64)[:, None] == terms).any(axis=0)]] = 1
    return {"counts": counts, "by_speaker": by_speaker}


def _cosines(query: Query, digests: list[bytes]) -> Column:
    """Two rows: with the query, and with the average query. Only this last step waits for the query's own vector."""
    both = np.full((2, len(digests)), np.nan)
    if query.model:
        vectors, embedded = stored_vectors(query.model, digests)
        if meaning := query.meaning:
            # Not with @, whose threads would take the core that the next request needs.
            both[:, embedded] = [np.einsum("ij,j", vectors, v) for v in (meaning.vector, meaning.baseline.query)]
    return both
