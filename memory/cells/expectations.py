"""What a collection expects of its cells. Falling short gets a warning, and is stored all the same."""

from collections.abc import Mapping

from governance import tags
from governance.actors import Actor
from governance.sql import fetch
from memory.cells.hierarchy import LEVELS
from memory.cells.outcomes import Outcome

Expected = Mapping[str, list[str]]


def expected() -> Expected:
    return dict(fetch("SELECT name, expects FROM memory_collection WHERE expects <> '{}'", ()))


def warnings(actor: Actor, outcome: Outcome, expects: Expected) -> list[str]:
    if not (cell := outcome.cell) or outcome.name in ("deleted", "flagged"):
        return []
    name = cell.collection_id
    given = {key for key, value in cell.metadata.items() if value not in (None, "")}
    given |= {key for key, known in [("session_id", actor.session_id), ("path", cell.paths or cell.anchors)] if known}
    if lacking := [key for key in expects.get(name, []) if not given & {key, f"{name}_{key}"}]:
        return [f"The collection {name} expects metadata that this lacks: {', '.join(lacking)}."]
    if name in LEVELS and not tags.within(cell.tags, LEVELS[name].dimension):
        return [f"Without a tag such as {LEVELS[name].dimension}:NAME, this is a note and no {name} of its own."]
    return []
