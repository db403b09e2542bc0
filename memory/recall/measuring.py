"""Measure passages against a query, in PostgreSQL, among the cells that the caller may read."""

from collections.abc import Collection

import numpy as np
from psycopg.sql import quote

from memory.cells.state import CellType
from memory.recall.measures import Measures
from memory.recall.query import Query
from memory.recall.scope import OF_CELL, Scope, fetch
from memory.recall.vectors import literal

TYPES = ", ".join(map(quote, CellType.values))


def term_counts(query: Query) -> list[str]:
    return [f"cardinality(array_positions(p.terms, {term}::bigint))" for term in query.term_ids]


def among(numbers: Collection[int]) -> str:
    return f"ANY('{{{','.join(str(int(number)) for number in numbers)}}}'::bigint[])"


def in_scene_named(name: str) -> str:
    return f"s.scene_id IN (SELECT id FROM memory_scene WHERE name = {quote(name)})"


def measure(scope: Scope, query: Query, *, where: str = "true", limit: int) -> Measures:
    """Each passage comes back as one string of numbers, which numpy reads far quicker than the driver builds rows."""
    columns = {
        "sequence": "s.sequence",
        "version": "s.version",
        "scene": "coalesce(uuid_hash_extended(s.scene_id, 0) & 4503599627370495, -s.sequence)",
        "preferred": f"coalesce({in_scene_named(query.prefer_scene)}, false)::int" if query.prefer_scene else "0",
        "observed": "date_part('epoch', s.observed_at)",
        "cell_type": f"array_position(ARRAY[{TYPES}], s.cell_type::text) - 1",
        "confidence": "s.confidence",
        "start": "p.start",
        "end": "p.end",
        "length": "cardinality(p.terms)",
        "cosine": "'NaN'",
        "commonness": "'NaN'",
    }
    vectors = ""
    if meaning := query.meaning:
        vectors = f"LEFT JOIN memory_vector v ON v.digest = p.digest AND v.space = {meaning.model.space}"
        for name, vector in (("cosine", meaning.vector), ("commonness", meaning.baseline.query)):
            columns[name] = f"coalesce(-(v.embedding <#> '{literal(vector)}'), 'NaN')"
    values = [*columns.values(), *term_counts(query)]
    [[packed]] = fetch(
        f"SELECT string_agg(array_send(numbers), '') FROM (SELECT ARRAY[{', '.join(values)}]::float8[] numbers "
        f"FROM {scope.table()} JOIN memory_passage p ON {OF_CELL} {vectors} WHERE {where} LIMIT {limit}) found"
    )
    row = np.dtype([("header", "V20"), ("items", [("size", ">i4"), ("value", ">f8")], (len(values),))])
    table = np.frombuffer(packed or b"", row)["items"]["value"].astype(np.float64)
    return Measures(**dict(zip(columns, table.T, strict=False)), counts=table[:, len(columns) :])
