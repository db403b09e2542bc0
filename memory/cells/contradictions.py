"""Contradictions as cells and recall meet them: queueing a check, closing what is moot, and marking results."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from governance import reviews
from governance.actors import Actor
from governance.models import Review
from governance.sql import fetch
from memory.domain.state import KEY, PLAYBOOK, CellType, Status
from memory.models import Cell, Contradiction
from memory.recall.hits import Hit
from memory.storage.reads import visible_cells

BETWEEN_MEMORIES, BETWEEN_RULES = "contradiction", "rule_conflict"


def is_claim(cell: Cell) -> bool:
    """Conversation, handoffs and playbooks record what was said or done, and a keyed cell is its program's data."""
    record = cell.cell_type == CellType.CONVERSATION or cell.collection_id == "handoff"
    return cell.mandatory or not (record or cell.metadata.keys() & {KEY, PLAYBOOK})


def queue(cells: Sequence[Cell], *, audit: bool = False) -> None:
    if ids := sorted(cell.id for cell in cells if cell.status == Status.ACTIVE and is_claim(cell)):
        queue_ids(ids, audit=audit)


def queue_ids(ids: list[UUID], *, audit: bool) -> None:
    fetch(
        "INSERT INTO memory_unchecked AS waiting (cell_id, queued_at, audit, attempts) "
        "SELECT unnest(%s::uuid[]), clock_timestamp(), %s, 0 ON CONFLICT (cell_id) DO UPDATE "
        "SET queued_at = excluded.queued_at, audit = waiting.audit OR excluded.audit, attempts = 0",
        [ids, audit],
    )


def close_open(actor: Actor, cell: Cell, *, but: Review | None) -> set[str]:
    """Close the cell's open contradictions as moot, and return the kinds of review that were closed.

    The cell has changed in a way that the judge must see. If they still clash, the next check says so.
    """
    ids = Contradiction.objects.open().involving(cell).exclude(review__in=[but.pk] if but else []).values("review")
    closing = list(Review.objects.open().filter(pk__in=ids).order_by("pk").select_for_update(no_key=True))
    for review in closing:
        reviews.close(review, actor, Review.Status.MOOT)
    return {review.kind for review in closing}


def rivals_of(reader: Actor, cells: Collection[Cell]) -> dict[UUID, list[UUID]]:
    """For each cell, those that it is in open conflict with, as far as the reader may see them."""
    if not (ids := [cell.id for cell in cells]):
        return {}
    pairs = fetch(
        "SELECT older_id, newer_id FROM memory_contradiction c JOIN governance_review r ON r.id = c.review_id "
        "WHERE r.status = 'open' AND (older_id = ANY(%s) OR newer_id = ANY(%s)) ORDER BY c.created_at",
        [ids, ids],
    )
    rivals = defaultdict(list)
    if pairs:
        involved = {cell_id for pair in pairs for cell_id in pair}
        seen = set(visible_cells(reader).live().filter(pk__in=involved).values_list("pk", flat=True))
        for a, b in pairs:
            if a in seen and b in seen:
                rivals[a].append(b)
                rivals[b].append(a)
    return dict(rivals)


def with_conflicts(reader: Actor, hits: list[Hit]) -> list[Hit]:
    rivals = rivals_of(reader, [hit.cell for hit in hits])
    return [replace(hit, conflicts=rivals[hit.cell.id]) if hit.cell.id in rivals else hit for hit in hits]


def count_open(reader: Actor) -> int:
    seen = visible_cells(reader).live()
    return Contradiction.objects.open().filter(older__in=seen, newer__in=seen).count()
