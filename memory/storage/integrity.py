"""Whether cells are still what their history says, and what agents get when one is not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from governance import payloads, reviews, tags
from governance.actors import Actor
from governance.history import first_broken_link
from governance.models import Payload
from governance.sql import fetch
from memory.domain.state import CellState
from memory.models import Cell, CellVersion
from memory.models.cells import CellQuerySet

ALTERED = "altered"
RANK = 0
AT_ONCE = 500


@dataclass(frozen=True)
class Fault:
    cell: Cell
    row_is_altered: bool
    broken_version: int | None

    def __str__(self) -> str:
        faults = ["it differs from its last version"] if self.row_is_altered else []
        faults += [f"version {self.broken_version} is missing or altered"] if self.broken_version else []
        return f"{'Rule' if self.cell.mandatory else 'Cell'} {self.cell.id}: {', and '.join(faults)}."


def fault_in(cell: Cell, versions: Sequence[CellVersion]) -> Fault | None:
    broken = first_broken_link(versions) or (len(versions) + 1 if len(versions) < cell.version else None)
    altered = not (versions and agrees(cell, versions[-1]))
    return Fault(cell, altered, broken) if altered or broken else None


def agrees(cell: Cell, last: CellVersion) -> bool:
    """Whether a cell matches its last version's sealed digest, even if the history's copy of the text was altered."""
    stored = last.payload
    text = Payload(content=cell.content, metadata_json=stored.metadata_json, reason=stored.reason, salt=stored.salt)
    return (
        (last.number, last.hash, last.hash) == (cell.version, cell.version_hash, last.compute_hash())
        and last.payload_digest == text.digest()
        and cell.content_hash == CellState.hash_of(cell.content)
        and last.columns() == cell.columns()
        # jsonb respells numbers, so compare values and not text.
        and _as_floats(stored.metadata) == _as_floats(cell.metadata)
    )


def _as_floats(value: object) -> object:
    if isinstance(value, dict):
        return {name: _as_floats(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_as_floats(inner) for inner in value]
    return float(value) if type(value) is int and abs(value) < 1e308 else value


def verify(cells: CellQuerySet) -> Iterator[Fault]:
    """Yield the faults in these cells and their histories. Each altered cell is also withheld and queued."""
    position = 0
    while batch := list(cells.filter(sequence__gt=position).order_by("sequence")[:AT_ONCE]):
        position, versions = batch[-1].sequence, _versions_of(batch)
        for cell in batch:
            if fault_in(cell, versions.get(cell.id, [])):
                with transaction.atomic():  # Look again under its lock: it may have been edited between the reads.
                    cell = Cell.objects.select_for_update(no_key=True).get(pk=cell.pk)
                    if (fault := fault_in(cell, _versions_of([cell]).get(cell.id, []))) and fault.row_is_altered:
                        _withhold(cell)
                if fault:
                    yield fault


def withhold_if_altered(cell: Cell) -> bool:
    """Whether it is withheld, now or from before."""
    return cell.withheld or any(fault.row_is_altered for fault in verify(Cell.objects.filter(pk=cell.pk)))


def _versions_of(cells: list[Cell]) -> dict[UUID, list[CellVersion]]:
    versions = CellVersion.objects.select_related("payload").filter(cell__in=cells).order_by("cell", "number")
    return {cell_id: list(group) for cell_id, group in groupby(versions, attrgetter("cell_id"))}


def verify_rules() -> int:
    """Verify, in one step, whatever has ever been a rule, since the alteration may be to that very flag."""
    list(verify(Cell.objects.filter(Exists(CellVersion.objects.filter(cell=OuterRef("pk"), mandatory=True)))))
    return 0


@transaction.atomic
def _withhold(cell: Cell) -> None:
    """The row stays as it was found, for a person to see."""
    if Cell.objects.filter(pk=cell.pk, version=cell.version, withheld=False).update(withheld=True):
        payload = payloads.about(cell.id, content=cell.content)
        about = {"subject_id": cell.id, "rule_ids": [cell.id] if cell.mandatory else []}
        about["scope"] = sorted(tags.within(cell.tags, "project", "agent"))
        reviews.open_review(Actor.maintenance(), kind=ALTERED, rank=RANK, payload=payload, **about)


def last_verified(cell: Cell) -> CellVersion | None:
    versions = CellVersion.objects.select_related("cell", "payload", "owner", "scene").filter(cell=cell)
    return next((version for version in versions.order_by("-number") if version.is_sealed), None)


def withhold_altered(cells: Iterable[Cell]) -> list[Cell]:
    """The cells that agents may be given. Every read comes through this.

    One that is found altered is withheld, which opens a review. A rule then gives way to its last good version.
    """
    found = []
    for cell in cells:
        if cell.is_intact:
            found.append(cell)
            continue
        _withhold(cell)
        good = last_verified(cell)
        # Only if it would have passed the same filters.
        if good and good.mandatory and good.columns() == cell.columns():
            found.append(good.as_cell())
    return found


def fallback_versions(condition: Q) -> list[CellVersion]:
    """The last good versions of withheld rules, even of one whose altered row would no longer be selected."""
    if not fetch("SELECT FROM memory_cell WHERE withheld LIMIT 1", ()):
        return []
    once_rules = Cell.objects.filter(withheld=True, versions__mandatory=True).distinct()
    good = [version for version in map(last_verified, once_rules) if version]
    allowed = set(CellVersion.objects.filter(condition, pk__in=[version.pk for version in good]))
    return [version for version in good if version in allowed and version.as_cell().state.in_force]
