"""What other apps add to a context, beside its memories."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from governance.actors import Actor
from governance.extensions import CONTEXT_SOURCES
from memory.context.held import Held

SHARE = 3  # Together they get at most one part in so many of the room.


class Extra(NamedTuple):
    id: UUID
    version: int
    entry: str  # For the block.
    presented: dict[str, Any]


def load(
    actor: Actor, query: str, tags: Collection[str], room: int, without: Collection[str], held: Held
) -> dict[str, list[Extra]]:
    found: dict[str, list[Extra]] = {name: [] for name in CONTEXT_SOURCES}
    left = room // SHARE
    for name, source in CONTEXT_SOURCES.items():
        for extra in source(actor, query, tags) if left > 0 and query.strip() and name not in without else ():
            if held.lacks(extra) and (size := len(extra.entry.encode())) <= left:
                found[name].append(extra)
                left -= size
    return found
