"""Products, their projects, and those projects' initiatives. Each is a cell, which its own tag names."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from governance import tags
from governance.actors import Actor
from governance.errors import Conflict, Invalid
from memory.domain.state import CellState, Status
from memory.models import Cell
from memory.storage.integrity import withhold_altered
from memory.storage.reads import visible_cells


class Level(NamedTuple):
    dimension: str
    above: str = ""


LEVELS = {"product": Level("prod"), "project": Level("proj", "product"), "initiative": Level("init", "project")}


@dataclass
class Node:
    cell: Cell
    tag: str
    children: list["Node"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.partition(":")[2]


def own_tag(state: CellState) -> str:
    """The tag that names this cell in the hierarchy. Empty for a cell that is no part of it."""
    level = LEVELS.get(state.collection)
    named = level and state.status == Status.ACTIVE and not state.mandatory and tags.within(state.tags, level.dimension)
    return min(named) if named else ""


def _parent_tags(state: CellState) -> set[str]:
    above = LEVELS[state.collection].above
    return tags.within(state.tags, LEVELS[above].dimension) if above else set()


def members(actor: Actor) -> list[Cell]:
    cells = visible_cells(actor).live().with_related().filter(collection__in=LEVELS, mandatory=False)
    return [cell for cell in withhold_altered(cells.order_by("sequence")) if own_tag(cell.state)]


def require_placed(actor: Actor, state: CellState, beside: Iterable[CellState] = (), but: Cell | None = None) -> None:
    """Raise Invalid unless `state` fits among what the actor can read and the states written `beside` it."""
    if state.collection not in LEVELS or state.mandatory:
        return
    level, parents = LEVELS[state.collection], _parent_tags(state)
    if len(tags.within(state.tags, level.dimension)) > 1:
        raise Invalid(tags=f"One {level.dimension} tag names this {state.collection}, and it has several.")
    if level.above and own_tag(state) and len(parents) != 1:
        raise Invalid(tags=f"Name its {level.above} with one tag, such as {LEVELS[level.above].dimension}:NAME.")
    known = [*(cell.state for cell in members(actor) if cell != but), *beside]
    if own_tag(state) and any(own_tag(other) == own_tag(state) and other.content != state.content for other in known):
        raise Invalid(tags=f"There is already a {state.collection} {own_tag(state)}. Edit that one.")
    for parent in sorted(parents):
        if not (found := [other for other in known if own_tag(other) == parent]):
            raise Invalid(tags=f"There is no {level.above} {parent}. Write it to the collection {level.above} first.")
        if not any(tags.within(state.tags, "prod") <= set(other.tags) for other in found):
            raise Invalid(tags=f"The {level.above} {parent} belongs to another product.")


def require_movable(actor: Actor, cell: Cell, state: CellState) -> None:
    if state.status == Status.ACTIVE and state.difference_from(cell.state).keys() & {"tags", "collection", "status"}:
        require_placed(actor, state, but=cell)
    if not (tag := own_tag(cell.state)) or tag == own_tag(state):
        return
    others = [member.state for member in members(actor) if member != cell]
    below = [own_tag(other) for other in others if tag in _parent_tags(other)]
    if below and tag not in map(own_tag, others):
        raise Conflict(f"{', '.join(below[:5])} would lose their {cell.collection_id}. Move or delete them first.")


def tree(actor: Actor) -> list[Node]:
    """The products; and after them, any whose parent is hidden or has gone."""
    nodes = {own_tag(cell.state): Node(cell, own_tag(cell.state)) for cell in members(actor)}
    roots: list[Node] = []
    for _, node in sorted(nodes.items()):
        parent = next((nodes[tag] for tag in _parent_tags(node.cell.state) if tag in nodes), None)
        (parent.children if parent else roots).append(node)
    return sorted(roots, key=lambda node: list(LEVELS).index(node.cell.collection_id))
