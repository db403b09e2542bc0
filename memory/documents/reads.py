"""Reading documents. One is a cell that heads it, and a cell for each chunk, all in one scene."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import or_
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from django.db.models import Q

from governance import tags
from governance.actors import Actor
from governance.errors import Conflict, NotFound
from governance.text import nfc
from memory.domain.state import CHUNK, DOCUMENT, Status
from memory.models import Cell, CellVersion
from memory.models.cells import CellQuerySet
from memory.rules.delivery import compatible_with_tags
from memory.storage import reads
from memory.storage.integrity import withhold_altered
from openmemo.documents import FORMAT_OF
from openmemo.rules.tags import fold

PAGE = 6000  # Characters, for a format that has no pages of its own.
MOST_LINKED = 200


def heads(actor: Actor, **metadata: Any) -> CellQuerySet:
    return reads.visible_cells(actor).live().with_related().filter(reads.in_tier(DOCUMENT, **metadata))


def gone(actor: Actor) -> CellQuerySet:
    """The heads of deleted and expired documents, which only people can read."""
    every = reads.visible_cells(actor).with_related().filter(reads.in_tier(DOCUMENT))
    return every.filter(reads.with_status(Status.DELETED) | reads.with_status(Status.EXPIRED))


def link_name(target: str) -> str:
    """As wikilinks go: by a file's name, without its folder, its ending or its case."""
    path = PurePosixPath(fold(target.replace("\\", "/").rstrip("/")))
    return path.stem if path.suffix in FORMAT_OF else path.name


def find(actor: Actor, named: str, project: str = "") -> Cell:
    """Find a document by its id, its name, or what a wikilink would call it. Raises NotFound, or Conflict."""
    conditions = [reads.with_metadata({"name": nfc(named.strip())}), reads.with_metadata({"names": [link_name(named)]})]
    with suppress(ValueError):
        conditions = [Q(pk=UUID(named))]
        project = ""
    here = compatible_with_tags([tags.make("project", project, "project")] if project.strip() else [])
    for condition in conditions:
        if len(found := withhold_altered(heads(actor).filter(condition, here)[:6])) > 1:
            listed = "; ".join(f"{head.id} ({head.metadata['name']}, from {head.owner})" for head in found)
            raise Conflict(f"Several documents have that name. Use an id: {listed}.", code="ambiguous")
        if found:
            return found[0]
    raise NotFound("There is no such document.")


def of_document(head: Cell) -> Q:
    return Q(owner=head.owner_id) & reads.in_tier(CHUNK, document=str(head.id))


def in_order(cells: Iterable[Cell]) -> list[Cell]:
    """Sort chunks into reading order. An erased one has lost its place, and is left out."""
    placed = (cell for cell in cells if isinstance(cell.metadata.get("order"), int | float))
    return sorted(placed, key=lambda cell: cell.metadata["order"])


def revisions(actor: Actor, head: Cell) -> list[CellVersion]:
    versions = reads.visible_versions(actor).filter(cell=head, status=Status.ACTIVE).order_by("number")
    return [version for version in versions if version.is_sealed]


def chunks(actor: Actor, head: Cell, revision: int | None = None) -> tuple[Cell, list[Cell]]:
    """The head and its chunks in order, both as they were at that revision, or at its last. Raises NotFound."""
    if head.present_status == Status.ACTIVE and revision in (None, head.version):
        live = reads.visible_cells(actor).live().with_related().filter(of_document(head))
        return head, in_order(withhold_altered(live))
    if not (version := next((past for past in revisions(actor, head)[::-1] if revision in (None, past.number)), None)):
        raise NotFound("There is no such revision.")
    ever = Cell.objects.filter(of_document(head)).values("pk")
    then = reads.versions_at(actor, version.created_at).filter(cell__in=ever, status=Status.ACTIVE)
    return version.as_cell(), in_order(chunk.as_cell() for chunk in then if chunk.is_sealed)


def paged(head: Cell, cells: list[Cell]) -> list[list[Cell]]:
    pages: list[list[Cell]] = [[] for _ in range(head.metadata.get("pages") or 1)]
    for cell in cells:
        if not head.metadata.get("pages") and sum(len(chunk.content) for chunk in pages[-1]) >= PAGE:
            pages.append([])
        pages[min(cell.metadata.get("page", 0), len(pages)) - 1].append(cell)
    return pages


def joined(cells: Iterable[Cell]) -> str:
    """Join chunks into one text. Every chunk repeats its heading and its table's header, and once is enough."""
    parts: list[str] = []
    heading, row = "", 0
    for cell in cells:
        text, rows = cell.content, cell.metadata.get("rows")
        same = heading == (heading := cell.metadata.get("heading", ""))
        text = text.removeprefix(f"# {heading}\n\n") if same else text
        goes_on = same and rows and 0 < row < rows[0]
        parts += ["\n", text.split("\n", 2)[-1]] if goes_on else ["\n\n", text]
        row = rows[1] if rows else 0
    return "".join(parts[1:])


def _linked(actor: Actor, head: Cell, names: str, among: str) -> list[Cell]:
    """The documents that have, as one of `among`, one of this one's `names`."""
    wanted = [reads.with_metadata({among: [name]}) for name in head.metadata.get(names, [])[:MOST_LINKED]]
    if not wanted:
        return []
    linked = heads(actor).filter(reduce(or_, wanted), compatible_with_tags(head.tags)).exclude(pk=head.pk)
    return withhold_altered(linked[:MOST_LINKED])


def links(actor: Actor, head: Cell) -> dict[str, list[Cell]]:
    return {"links": _linked(actor, head, "links", "names"), "backlinks": _linked(actor, head, "names", "links")}


def chunks_with_status(head: Cell, *statuses: str) -> list[Cell]:
    chunks = Cell.objects.with_related().filter(of_document(head), status__in=statuses)
    return list(chunks.order_by("sequence"))
