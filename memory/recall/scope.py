"""The cells that one recall may look at, as they are now or as they stood at some time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from governance.actors import Actor
from memory.cells import reads
from memory.cells.state import Status
from memory.models import Cell

SHARED_COLUMNS = ("scene_id", "observed_at", "cell_type", "confidence")
# The passages `p` of a cell `s`, at the version that is in scope.
OF_CELL = (
    "p.cell_id = s.id AND p.since_version <= s.version AND (p.until_version IS NULL OR p.until_version > s.version)"
)


@dataclass(frozen=True)
class Scope:
    rows: QuerySet[Any]  # Cells; or with a moment, one version of each.
    moment: datetime | None = None

    @classmethod
    def of(cls, actor: Actor, *conditions: Q, as_of: datetime | None = None) -> "Scope":
        if as_of:
            return cls(
                reads.versions_at(actor, as_of).filter(reads.with_status(Status.ACTIVE, as_of), *conditions), as_of
            )
        cells = reads.visible_cells(actor)
        return cls((cells.live() if actor.is_person else cells).filter(*conditions))

    @cached_property
    def select(self) -> str:
        """Compiled once, with its values quoted by the driver, since one recall uses it in several statements."""
        own = ("cell_id", "number", "cell__sequence") if self.moment else ("id", "version", "sequence")
        sql, parameters = self.rows.values_list(*own, *SHARED_COLUMNS).query.sql_with_params()
        return connection.ops.compose_sql(sql, parameters)  # type: ignore[attr-defined]

    def table(self, alias: str = "s") -> str:
        return f"({self.select}) {alias} (id, version, sequence, {', '.join(SHARED_COLUMNS)})"

    def cells(self, sequences: Collection[int]) -> dict[int, Cell]:
        """By sequence. One that has left the scope since it was ranked is missing."""
        if self.moment:
            found = [version.as_cell() for version in self.rows.filter(cell__sequence__in=sequences)]
        else:
            found = list(self.rows.select_related("owner", "scene").filter(sequence__in=sequences))
        return {cell.sequence: cell for cell in found}


def fetch(sql: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()
