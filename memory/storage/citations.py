"""Where in which document a cell is from."""

from typing import Any

from memory.domain.state import CHUNK, DOCUMENT, TIER
from memory.models import Cell


def citation_of(cell: Cell) -> dict[str, Any] | None:
    if cell.metadata.get(TIER) not in (DOCUMENT, CHUNK):
        return None
    name, heading, page, rows = map(cell.metadata.get, ("name", "heading", "page", "rows"))
    in_rows = rows and (f"row {rows[0]}" if rows[0] == rows[1] else f"rows {rows[0]} to {rows[1]}")
    return {
        "document_id": cell.metadata.get("document", cell.id),
        "document": name,
        "heading": heading,
        "page": page,
        "rows": rows,
        "text": ", ".join(filter(None, [name, heading, page and f"page {page}", in_rows])),
    }
