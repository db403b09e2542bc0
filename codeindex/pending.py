"""Opening a review for each memory that the tracked branch has left behind, and closing it if the code comes back."""

import json
from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from codeindex.models import Checkout, Repository, Symbol
from codeindex.staleness import Finding, examine
from codeindex.stored_checkout import Stored
from governance import payloads, reviews
from governance.actors import Actor, system_principal
from governance.models import Review
from memory.cells.pending import RANK_OF_MEMORIES, RANK_OF_RULES
from memory.cells.subjects import concerning
from memory.domain.state import Status
from memory.models import Cell

STALE = "stale_code"


def anchored_at(places: Collection[dict[str, str]]) -> Q:
    parts = [json.dumps([place]) for place in places]
    return Q(RawSQL("anchors @> ANY(%s::jsonb[])", [parts], BooleanField()), anchors__isnull=False)


def review_stale_cells(checkout: Checkout, paths: Collection[str]) -> None:
    places = [{"repository": checkout.repository.name, "path": path} for path in paths]
    for cell in Cell.objects.live().filter(anchored_at(places)).order_by("sequence"):
        open_or_close_reviews(cell, stale_on_tracked_branch(cell))


def stale_on_tracked_branch(cell: Cell) -> list[Finding]:
    """Return the cell's stale anchors there. Code that has so far been only on another branch is not stale yet."""
    findings, anchors = [], cell.anchors or ()
    for repository in Repository.objects.filter(name__in={anchor["repository"] for anchor in anchors}, is_active=True):
        code = Stored(repository.checkouts.get(pk=Checkout.id_of(repository)))
        findings += examine(code, [anchor for anchor in anchors if anchor["repository"] == repository.name])
    return [finding for finding in findings if finding.change and _is_merged(finding, cell)]


def _is_merged(finding: Finding, cell: Cell) -> bool:
    anchor, repository = finding.anchor, finding.code.repository
    if "branch" not in anchor:
        return True
    rows = repository.symbols.filter(path=anchor["path"])
    rows = rows.filter(pk=Symbol.id_of(repository, anchor["path"], anchor["symbol"])) if anchor["symbol"] else rows
    anchored = cell.versions.filter(anchors__contains=[anchor]).order_by("number").values("created_at")[:1]
    return rows.filter(changed_at__gt=anchored).exists()


@transaction.atomic
def open_or_close_reviews(cell: Cell, stale: Sequence[Finding]) -> None:
    waiting = Review.objects.open().filter(subject_id=cell.id, kind=STALE)
    # The cell's lock keeps two from opening one each. If another has it, the next read looks again.
    unchanged = Cell.objects.filter(pk=cell.pk, version=cell.version).select_for_update(no_key=True, skip_locked=True)
    if waiting.exists() == bool(stale) or not unchanged.values_list("pk"):
        return
    scanner = Actor(system_principal("scanner"))
    if not stale:
        for review in waiting.select_for_update(no_key=True):
            reviews.close(review, scanner, Review.Status.MOOT)
    elif not waiting.exists():
        reviews.open_review(
            scanner,
            **concerning(cell),
            kind=STALE,
            rank=RANK_OF_RULES if cell.mandatory else RANK_OF_MEMORIES,
            subject_id=cell.id,
            payload=payloads.about(cell.id, content=cell.content),
            details={"anchors": cell.anchors},
        )


def without_review(cells: Collection[Cell]) -> list[Cell]:
    waiting = Review.objects.open().filter(kind=STALE, subject_id__in=[cell.id for cell in cells])
    ids = set(waiting.values_list("subject_id", flat=True))
    return [cell for cell in cells if cell.id not in ids and cell.present_status == Status.ACTIVE]
