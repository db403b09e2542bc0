"""Screening a cell: everything of it that another agent can come to read."""

from collections.abc import Iterator, Mapping
from typing import Any

from governance.actors import Actor
from memory.domain.imported_source import SOURCE
from memory.domain.state import CellState
from memory.screening import Flag, screen

NAME_READ = 40
SCREENED = ("content", "metadata", "scene", "tags", "paths")


def texts_of(state: CellState, actor: Actor, reason: str, known: CellState | None = None) -> dict[str, str]:
    """The texts to screen, by field. What is the same in `known` has been screened before, and is left out."""
    fields = state.difference_from(known) if known else {name: getattr(state, name) for name in SCREENED}
    if "metadata" in fields:  # Of where it came from, only the headings reach an agent.
        fields["metadata"] = {name: value for name, value in state.metadata.items() if name != SOURCE}
    texts = {name: "\n".join(dict.fromkeys(_lines_in(fields[name]))) for name in SCREENED if name in fields}
    headings = [heading for heading in state.section if not (known and heading in known.section)]
    texts |= {f"heading {depth}": heading for depth, heading in enumerate(headings, 1)}
    texts |= {"reason": reason, "session_id": actor.session_id, "agent_id": actor.principal.name}
    return {name: text for name, text in texts.items() if text}


def _lines_in(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from [key] if len(key) > NAME_READ or not isinstance(inner, str) else []
            yield from _lines_in(inner, "" if len(key) > NAME_READ else key)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines_in(inner, name)
    elif isinstance(value, str):
        yield f"{name}: {value}" if name else value  # Together, since a name can show that a value is a secret.


def flags_in(texts: Mapping[str, str]) -> dict[str, list[Flag]]:
    return {name: flags for name, text in texts.items() if (flags := screen(text))}


def is_suspect(state: CellState, actor: Actor, reason: str, known: CellState | None = None) -> bool:
    return any(map(screen, texts_of(state, actor, reason, known).values()))
