"""The semantic track: what an agent or a model says about code. Each observation is an ordinary, anchored cell."""

from collections.abc import Iterable
from typing import Any

from codeindex.lookup import Located
from codeindex.pending import anchored_at
from codeindex.stored_checkout import symbol_in
from governance.actors import Actor
from governance.errors import Invalid
from memory.domain.state import CellType
from memory.models import Cell
from memory.storage import anchors, reads
from openmemo.code.dual_track import DualTrackEntry, SemanticObservation, symbolic_layer
from openmemo.code.facts import pointer

COLLECTION = "files"
MOST = 100


def fields_for(about: Located, observation: SemanticObservation) -> dict[str, Any]:
    if not (content := observation.to_text()):
        raise Invalid(intent_summary="Say something: an intent, a constraint, a preference, an ambiguity or a warning.")
    return {
        "content": content,
        "collection": COLLECTION,
        "cell_type": CellType.OBSERVATION.value,
        "tags": (f"project:{about.code.repository.project}",),
        "anchors": [about.place],
        "metadata": {"path": about.file.path},
    }


def is_observation(cell: Cell) -> bool:
    return cell.collection_id == COLLECTION and cell.cell_type == CellType.OBSERVATION


def memories_about(reader: Actor, places: Iterable[dict[str, str]]) -> list[Cell]:
    """Return the cells anchored at these places, newest first and marked. No symbol stands for the whole file."""
    wanted = [{name: value for name, value in place.items() if value} for place in places]
    found = reads.visible_cells(reader).live().with_related().filter(anchored_at(wanted)).order_by("-sequence")[:MOST]
    anchors.mark_and_queue_stale(reader, cells := reads.as_seen_by(reader, found))
    return cells


def entry(about: Located, cell: Cell | None = None) -> dict[str, Any]:
    """Present a dual-track entry. The facts are today's, whatever `cell` says; without one, it has no semantics."""
    file, place = about.file, about.place
    anchored = [
        anchor["symbol"]
        for anchor in (cell.anchors or () if cell else [place])
        if (anchor["repository"], anchor["path"]) == (place["repository"], file.path)
    ]
    symbols = [symbol for name, symbol in file.symbols.items() if name in anchored or "" in anchored]
    modules = list(dict.fromkeys(statement["module"] for statement in file.parse.imports)) if file.parse else []
    whole = symbol_in(file, anchored[0]) if anchored else None
    dual_track = DualTrackEntry(
        str(cell.id) if cell else "",
        (cell.updated_at if cell else file.changed_at).isoformat(),
        symbolic_layer(file.path, symbols, modules),
        SemanticObservation.from_text(cell.content if cell else "").to_semantic_layer(),
        {
            "active_pointer": whole and pointer(file.path, whole.line_start, whole.line_end),
            "original_snippet_ref": file.file_hash,
        },
    )
    cell_fields = {"version": cell.version, "owner": cell.owner.name, **anchors.present_staleness(cell)} if cell else {}
    return dual_track.to_dict() | cell_fields
