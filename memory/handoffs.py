"""Work passed from one agent or run to another. A handoff is a cell that its destination may read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Q

from governance import tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.text import clean_name
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.storage import reads

COLLECTION = "handoff"
HEADINGS = {"progress": "Progress", "decisions": "Decisions", "references": "References", "next_steps": "Next steps"}


def hand_off(
    *, actor: Actor, parts: Mapping[str, Sequence[str]], draft: Draft, destination: str = "", run: str = ""
) -> Outcome:
    """Write a handoff, by default for the agent's own next run. Raises Invalid if a part is blank."""
    if blank := [name for name in HEADINGS if not any(line.strip() for line in parts[name])]:
        raise Invalid(**dict.fromkeys(blank, 'A handoff needs this. If there is nothing to say, say "None".'))
    if actor.is_person and not destination.strip():
        raise Invalid(destination="Name the agent that this is for.")
    destination = clean_name("destination", destination.strip() or actor.principal.name)
    route = {"origin": actor.principal.name, "destination": destination, "run": run.strip()}
    fields = {
        **draft.fields,
        "content": _render(route, parts),
        "collection": COLLECTION,
        "visibility": "restricted",
        "tags": (*draft.fields.get("tags", ()), tags.make("audience", destination, "destination")),
        "metadata": route,
    }
    return write_cell(actor=actor, draft=replace(draft, fields=fields))


def _render(route: Mapping[str, str], parts: Mapping[str, Sequence[str]]) -> str:
    run = f", for {route['run']}" if route["run"] else ""
    lines = [f"Handoff from {route['origin']} to {route['destination']}{run}"]
    for name, heading in HEADINGS.items():
        lines += ["", f"{heading}:"]
        lines += ["- " + "\n  ".join(item.strip().splitlines()) for item in parts[name] if item.strip()]
    return "\n".join(lines)


def parse_handoff(cell: Cell) -> dict[str, Any]:
    """Return a handoff's parts and route. The parts are read from the text, so that they follow an edit of it."""
    parts: dict[str, list[str]] = {name: [] for name in HEADINGS}
    by_heading, items = {f"{heading}:": parts[name] for name, heading in HEADINGS.items()}, []
    for line in cell.content.splitlines():
        if line in by_heading:
            items = by_heading[line]
        elif line.startswith("  ") and items:
            items[-1] += "\n" + line[2:]
        elif line:
            items.append(line.removeprefix("- "))
    route = {name: cell.metadata.get(name) or None for name in ("destination", "run")}
    return parts | {"origin": cell.owner.name} | route


def addressed_to(actor: Actor, run: str = "") -> CellQuerySet:
    """Return the handoffs for this agent. A person, who is nobody's destination, gets them all."""
    mine = Q() if actor.is_person else Q(tags__overlap=actor.grants("audience"))
    of_run = reads.with_metadata({"run": run.strip()} if run.strip() else None)
    return reads.visible_cells(actor).live().with_related().filter(mine, of_run, collection=COLLECTION)
