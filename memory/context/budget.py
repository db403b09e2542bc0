"""Spending a budget: every essence that fits, and then fuller layers by priority. No database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from memory.cells.memories_section import memory_entry
from memory.domain import short_forms
from memory.domain.state import Priority
from memory.models import Cell
from memory.recall.hits import Hit

SHARE_OF_THE_FIRST = 2 / 3  # When even its essence is too long, and smaller hits could follow.


@dataclass(frozen=True)
class Loaded:
    hit: Hit
    text: str
    layer: str = short_forms.SOURCE

    @cached_property
    def entry(self) -> str:
        """As it stands in a prompt."""
        return memory_entry(self.hit.cell, self.text, self.layer, disputed=bool(self.hit.conflicts))


Cost = Callable[[Loaded], int]


def whole(hit: Hit) -> Loaded:
    return Loaded(hit, hit.cell.content)


def cells_of(loaded: Sequence[Loaded]) -> list[Cell]:
    return [item.hit.cell for item in loaded]


def load(hits: Sequence[Hit], room: int, cost: Cost, *, squeeze: bool = True) -> list[Loaded]:
    """Load as many hits as fit, in the order given. A rule is never shortened, so a first one may exceed the room.

    With `squeeze`, the first hit is cut down further than its essence rather than left out.
    """
    essences = [_essence_of(hit, cost) for hit in hits]
    if squeeze and essences and cost(essences[0]) > room > 0:
        smaller_ones = any(cost(essence) <= room * (1 - SHARE_OF_THE_FIRST) for essence in essences[1:])
        shares = [SHARE_OF_THE_FIRST, 1] if smaller_ones else [1]
        essences[0] = next(filter(None, (_shrunk(hits[0], int(room * share), cost) for share in shares)), essences[0])
    loaded = []
    for essence in essences:
        if cost(essence) <= room or (essence is essences[0] and essence.hit.cell.mandatory):
            loaded.append(essence)
            room -= cost(essence)
    order = Priority.values
    for i in sorted(range(len(loaded)), key=lambda i: order.index(loaded[i].hit.cell.priority)):
        fuller = _upgraded(loaded[i], room + cost(loaded[i]), cost)
        room -= cost(fuller) - cost(loaded[i])
        loaded[i] = fuller
    return loaded


def _essence_of(hit: Hit, cost: Cost, limit: int = short_forms.LONGEST_ESSENCE) -> Loaded:
    if hit.cell.mandatory:
        return whole(hit)
    if (short := short_forms.essence(hit.cell.content, limit, hit.span, hit.terms)) == hit.cell.content:
        return whole(hit)
    return min(whole(hit), Loaded(hit, short, short_forms.ESSENCE), key=cost)


def _shrunk(hit: Hit, room: int, cost: Cost) -> Loaded | None:
    limit = short_forms.LONGEST_ESSENCE
    while (limit := limit * 7 // 8) > 3:
        if cost(short := _essence_of(hit, cost, limit)) <= room:
            return short
    # No room even for the marks of a cut.
    prefixes = (Loaded(hit, hit.cell.content.lstrip()[:size], short_forms.ESSENCE) for size in (3, 1))
    return next((prefix for prefix in prefixes if cost(prefix) <= room and not hit.cell.mandatory), None)


def _upgraded(loaded: Loaded, room: int, cost: Cost) -> Loaded:
    hit = loaded.hit
    if loaded.layer == short_forms.SOURCE:
        return loaded
    if cost(entire := whole(hit)) <= room:
        return entire
    # An outline takes a read of the whole text, so first see whether one of about its size would fit.
    if cost(Loaded(hit, "x" * (short_forms.structure_limit(hit.cell.content) * 3 // 4))) > room:
        return loaded
    outline = Loaded(hit, short_forms.structure(hit.cell.content, hit.span), short_forms.STRUCTURE)
    return outline if len(outline.text) > len(loaded.text) and cost(outline) <= room else loaded
