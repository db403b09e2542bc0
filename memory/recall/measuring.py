"""Measure passages against a query, in PostgreSQL, among the cells that the caller may read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from memory.inference.runtime import Matrix
from memory.models.cells import CellQuerySet
from memory.recall.vectors import literal


@dataclass(frozen=True)
class Measures:
    """One row for each passage."""

    sequence: NDArray[np.int64]
    length: NDArray[np.float64]
    counts: NDArray[np.float64]  # A column for each query term.
    cosine: NDArray[np.float64]  # NaN without a vector.


def measure(cells: CellQuerySet, term_ids: list[int], space: int, vector: Matrix | None) -> Measures:
    scope, parameters = cells.values("id", "sequence").query.sql_with_params()
    cosine = "NULL"
    if vector is not None:
        cosine = (
            f"(SELECT -(embedding <#> '{literal(vector)}') FROM memory_vector "
            f"WHERE space = {space} AND digest = p.digest)"
        )
    counts = [f"cardinality(array_positions(p.terms, {term}::bigint))" for term in term_ids]
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {', '.join(['s.sequence', 'cardinality(p.terms)', cosine, *counts])} FROM ({scope}) s "
            "JOIN memory_passage p ON p.cell_id = s.id AND p.until_version IS NULL",
            parameters,
        )
        rows: Any = np.array(cursor.fetchall(), np.float64).reshape(-1, 3 + len(term_ids))
    return Measures(rows[:, 0].astype(np.int64), rows[:, 1], rows[:, 3:], rows[:, 2])
