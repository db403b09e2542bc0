"""The cells that one recall may look at, as they are now or as they stood at some time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.db.models import Q, QuerySet

from governance.access import readable
from governance.actors import Actor
from governance.sql import compiled
from memory.domain.packed_passages import partition_of
from memory.domain.state import Status
from memory.models import Cell, CellVersion
from memory.storage import reads
from memory.storage.integrity import withhold_altered

SHARED_COLUMNS = ("scene_id", "observed_at", "cell_type", "confidence", "importance")
UNVERSIONED = ("sequence", "stage", "touched_at", "successes", "failures")
# The passages `p` of a cell `s`, at the version that is in scope.
OF_CELL = (
    "p.cell_id = s.id AND p.since_version <= s.version AND (p.until_version IS NULL OR p.until_version > s.version)"
)


@dataclass(frozen=True)
class Scope:
    reader: Actor
    condition: Q
    moment: datetime | None = None
    with_ended: bool = False  # Facts that a later one has ended, too.
    projects: Collection[str] = ()  # If any, the condition leaves out cells that are only of other projects.

    @cached_property
    def partitions(self) -> list[int] | None:
        """Those of the index that hold all that the reader may read, or None if any may."""
        if (reader := self.reader).reads_all:
            return None
        owners = [None, *(principal.pk for principal in (reader.principal, *reader.own_agents))]
        return [partition_of(owner, end_user) for owner in owners for end_user in {None, reader.end_user_id}]

    @property
    def rows(self) -> QuerySet[Any]:
        """Cells; or with a moment, one version of each."""
        if not self.moment:
            return _cells(readable(self.reader) & self.condition, self.with_ended)
        active = reads.with_status(Status.ACTIVE, self.moment)
        return reads.versions_at(self.reader, self.moment, or_held=self.with_ended).filter(active, self.condition)

    @cached_property
    def select(self) -> str:
        if self.moment:
            return _compiled(self.rows, "cell_id", "number", *(f"cell__{name}" for name in UNVERSIONED))
        return _compiled_for_now(readable(self.reader) & self.condition, self.with_ended)

    def table(self, alias: str = "s") -> str:
        return f"({self.select}) {alias} (id, version, {', '.join(UNVERSIONED + SHARED_COLUMNS)})"

    def cells_at(self, versions: Mapping[int, int]) -> dict[int, Cell]:
        """As `cells`, for sequences that were just seen in scope at these versions. Only a change needs a new look."""
        if not self.moment:
            found = reads.CELLS_WITH_RELATED.where("t.sequence = ANY(%s::bigint[])", list(versions))
            if all(cell.version == versions[cell.sequence] for cell in found):
                return {cell.sequence: cell for cell in withhold_altered(found)}
        return self.cells(versions)

    def cells(self, sequences: Collection[int]) -> dict[int, Cell]:
        """Load these cells, by sequence. One that has left the scope since it was ranked is missing."""
        if self.moment:
            versions = self.rows.filter(cell__sequence__in=sequences)
            found = [_with_its_end(version) for version in versions if version.is_sealed]
        else:
            in_scope = f"(SELECT true FROM {self.table().replace('%', '%%')} WHERE s.id = t.id)"
            found = reads.CELLS_WITH_RELATED.where(f"t.sequence = ANY(%s::bigint[]) AND {in_scope}", list(sequences))
        return {cell.sequence: cell for cell in withhold_altered(found)}


def _with_its_end(version: CellVersion) -> Cell:
    (cell := version.as_cell()).ended_at = version.cell.ended_at
    return cell


def _cells(condition: Q, with_ended: bool) -> QuerySet[Cell]:
    return (Cell.objects.live_or_ended() if with_ended else Cell.objects.live()).filter(condition)


@lru_cache(maxsize=2000)
def _compiled_for_now(condition: Q, with_ended: bool) -> str:
    return _compiled(_cells(condition, with_ended), "id", "version", *UNVERSIONED)


def _compiled(rows: QuerySet[Any], *own_columns: str) -> str:
    return compiled(rows.values_list(*own_columns, *SHARED_COLUMNS))
