"""Documents as JSON."""

from typing import Any

from governance import tags
from memory.documents.writes import Ingested
from memory.models import Cell


def present_document(head: Cell) -> dict[str, Any]:
    return {
        "id": head.id,
        **{name: head.metadata.get(name) for name in ("name", "title", "format", "front_matter")},
        "revision": head.version,
        "owner": head.owner.name,
        "collection": head.collection_id,
        "tags": tags.to_mapping(head.tags),
        "visibility": head.visibility,
        "updated_at": head.updated_at,
    }


def present_ingested(done: Ingested) -> dict[str, Any]:
    chunks = {"added": done.added, "removed": done.removed, "kept": done.kept}
    return present_document(done.head) | {"outcome": done.outcome, "chunks": chunks, "review_ids": done.quarantined}
