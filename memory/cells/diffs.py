"""The difference between two states of a cell, for people to read."""

from dataclasses import dataclass
from datetime import datetime

from governance.diffs import Run, word_diff
from governance.secret_detection import masked, masked_json
from governance.text import canonical_json
from memory.domain.state import Anchor, CellState, place_of
from openmemo.guards.form import Guard, as_line


@dataclass(frozen=True)
class Comparison:
    text: list[Run]
    fields: list[tuple[str, list[Run]]]


def compare_states(old: CellState, new: CellState) -> Comparison:
    fields = [
        (name.replace("_", " ").capitalize(), _field_diff(getattr(old, name), value))
        for name, value in new.difference_from(old).items()
        if name not in ("content", "superseded_by")
    ]
    return Comparison(word_diff(masked(old.content), masked(new.content)), fields)


def _field_diff(old: object, new: object) -> list[Run]:
    if isinstance(old, tuple) and isinstance(new, tuple):
        old, new = (tuple(map(_item_in_words, side)) for side in (old, new))
        kinds = {item: "same" if item in old and item in new else "added" for item in new}
        runs = [Run(kinds.get(item, "removed"), item) for item in sorted({*old, *new})]
    elif isinstance(old, dict) and isinstance(new, dict):
        return word_diff(canonical_json(masked_json(old)), canonical_json(masked_json(new)))
    else:
        runs = [Run("removed", display_value(old)), Run("added", display_value(new))]
    return [part for run in runs for part in (run, Run("same", " "))]


def _item_in_words(item: str | Anchor | Guard) -> str:
    return item if isinstance(item, str) else as_line(item) if "action" in item else _pinned_at(item)


def _pinned_at(anchor: Anchor) -> str:
    return f"{place_of(anchor)} at {anchor['signature_hash'][:4]}{anchor['body_hash'][:4]}"


def display_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    return "none" if value in (None, "") else masked(str(value))
