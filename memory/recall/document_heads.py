"""A document's head holds only its title and front matter, so a hit on it stands for the document's text."""

from dataclasses import replace

from memory.domain.state import CHUNK, DOCUMENT, TIER, Status
from memory.models import Cell
from memory.recall.hits import Hit
from memory.recall.scope import Scope
from memory.storage.reads import in_tier

OPENING_CHUNKS = 5


def as_passages(scope: Scope, hits: list[Hit]) -> list[Hit]:
    """Leave out a head whose document is among the hits, and give the opening passage for any other."""
    cited = {hit.cell.metadata.get("document") for hit in hits if hit.cell.metadata.get(TIER) == CHUNK}
    return [
        _opening_of(scope, hit) if hit.cell.metadata.get(TIER) == DOCUMENT else hit
        for hit in hits
        if str(hit.cell.id) not in cited
    ]


def _opening_of(scope: Scope, head: Hit) -> Hit:
    chunks = Cell.objects.filter(in_tier(CHUNK, document=str(head.cell.id)), owner=head.cell.owner_id)
    chunks = chunks if scope.moment else chunks.filter(status=Status.ACTIVE)
    found = scope.cells(list(chunks.order_by("sequence").values_list("sequence", flat=True)[:OPENING_CHUNKS]))
    return replace(head, cell=found[min(found)], span=None) if found else head
