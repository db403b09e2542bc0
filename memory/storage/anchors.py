"""Anchors tie a cell to code as it was. What they mean is up to the app that registers a resolver."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from django.db.models import Q

from governance.actors import Actor
from governance.extensions import ANCHOR_RESOLVERS
from memory.domain.state import Anchor, Changes
from memory.models import Cell

log = logging.getLogger(__name__)
Written = str | Mapping[str, str]


class AnchorResolver(Protocol):
    def pin(self, actor: Actor, written: Sequence[Written], tags: Collection[str]) -> tuple[Anchor, ...]:
        """Anchors to what these name, as it is now."""

    def mark_and_queue_stale(self, reader: Actor, cells: Sequence[Cell]) -> None:
        """Set each cell's `staleness` and `stale_note`, and open a review of any that is stale and has none."""

    def in_files(self, reader: Actor, files: Collection[str], tags: Collection[str]) -> Q | None:
        """The cells that are anchored in these files."""


def resolver() -> AnchorResolver:
    return ANCHOR_RESOLVERS["code"]


def pinned(actor: Actor, changes: Changes, tags: Collection[str] = ()) -> Changes:
    if not changes.get("anchors"):
        return changes
    return {**changes, "anchors": resolver().pin(actor, changes["anchors"], changes.get("tags", tags))}


def mark_and_queue_stale(reader: Actor, cells: Iterable[Cell]) -> None:
    anchored = [cell for cell in cells if cell.anchors]
    try:
        if anchored:
            resolver().mark_and_queue_stale(reader, anchored)
    except Exception:  # No trouble with the code may cost an agent its rules.
        log.exception("Anchors could not be checked.")
        for cell in anchored:
            cell.staleness = None


def present_staleness(cell: Cell) -> dict[str, Any]:
    """The cell's staleness as JSON. `stale` is null where the code was not looked at, or does not parse."""
    if cell.staleness is None:
        return {"stale": None if cell.anchors else False}
    unsure = not cell.is_stale and any(anchor["has_errors"] for anchor in cell.staleness)
    return {"stale": None if unsure else cell.is_stale, "stale_note": cell.stale_note, "staleness": cell.staleness}
