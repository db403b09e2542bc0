"""Whether a cell is still what its history says."""

from collections.abc import Sequence

from governance.history import first_broken_link
from memory.models import Cell, CellVersion


def first_altered(cell: Cell, versions: Sequence[CellVersion]) -> int | None:
    """The first version that is missing or altered. The cell's own row counts as its newest version."""
    if broken := first_broken_link(versions):
        return broken
    if len(versions) < cell.version:
        return len(versions) + 1
    last = versions[cell.version - 1]
    same = (
        last.hash == cell.version_hash
        and last.columns() == cell.columns()
        and last.payload.content == cell.content
        # jsonb respells numbers, so compare values and not text.
        and as_floats(last.payload.metadata) == as_floats(cell.metadata)
    )
    return None if same else cell.version


def as_floats(value: object) -> object:
    if isinstance(value, dict):
        return {name: as_floats(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [as_floats(inner) for inner in value]
    return float(value) if type(value) is int and abs(value) < 1e308 else value
