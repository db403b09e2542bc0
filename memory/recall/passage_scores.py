"""Measure passages against a query, among the cells that the caller may read."""

from collections.abc import Collection

import numpy as np
from psycopg.sql import quote

from governance.sql import fetch
from memory.domain.state import CellType
from memory.models import Cell
from memory.recall.measures import Column, Measures
from memory.recall.query import Query
from memory.recall.scope import OF_CELL, Scope
from memory.recall.vector_cache import stored_vectors

TYPES = ", ".join(map(quote, CellType.values))
STAGES = ", ".join(map(quote, Cell.Stage.values))
COLUMNS = {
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


def term_counts(query: Query) -> list[str]:
    terms = zip(*query.spellings, strict=True)
    return [" + ".join(f"cardinality(array_positions(p.terms, {term}::bigint))" for term in ids) for ids in terms]


def among(numbers: Collection[int]) -> str:
    return f"ANY('{{{','.join(str(int(number)) for number in numbers)}}}'::bigint[])"


def in_scene_named(name: str) -> str:
    return f"s.scene_id IN (SELECT id FROM memory_scene WHERE name = {quote(name)})"


def measure(scope: Scope, query: Query, *, where: str = "true", limit: int) -> Measures:
    """Measure the passages in scope. Rows come packed: numpy reads bytes far quicker than the driver builds rows."""
    preferred = f"coalesce({in_scene_named(query.prefer_scene)}, false)::int" if query.prefer_scene else "0"
    values = [*COLUMNS.values(), preferred, *term_counts(query)]
    [[packed]] = fetch(
        "SELECT string_agg(bytes, '') FROM "
        f"(SELECT uuid_send(p.digest) || array_send(ARRAY[{', '.join(values)}]::float8[]) bytes "
        f"FROM {scope.table()} JOIN memory_passage p ON {OF_CELL} WHERE {where} LIMIT {limit}) found",
        binary=True,
    )
    item = [("size", ">i4"), ("value", ">f8")]
    rows = np.frombuffer(packed or b"", [("digest", "V16"), ("header", "V20"), ("items", item, (len(values),))])
    table = rows["items"]["value"].astype(np.float64)
    named = dict(zip([*COLUMNS, "preferred"], table.T, strict=False))
    cosine, commonness = _cosines(query, rows["digest"].tolist())
    return Measures(**named, cosine=cosine, commonness=commonness, counts=table[:, len(named) :])


def _cosines(query: Query, digests: list[bytes]) -> Column:
    """Two rows: with the query, and with the average query. Only this last step waits for the query's own vector."""
    both = np.full((2, len(digests)), np.nan)
    if query.model:
        vectors, embedded = stored_vectors(query.model, digests)
        if meaning := query.meaning:
            # Not with @, whose threads would take the core that the next request needs.
            both[:, embedded] = [np.einsum("ij,j", vectors, v) for v in (meaning.vector, meaning.baseline.query)]
    return both
