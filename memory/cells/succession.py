"""What readers lose when one entry takes another's place, and how two are merged so that they lose nothing."""

from collections.abc import Collection
from typing import Any

from governance import tags
from governance.models import Visibility
from governance.secret_detection import masked
from memory.domain import scopes
from memory.domain.state import MAX_ANCHORS, CellState, Priority, place_of
from memory.models import Cell


def readers_of(cell: Cell) -> set[str]:
    """The agents that read a cell which is not shared."""
    audience = tags.values(cell.tags, "audience") if cell.visibility == Visibility.RESTRICTED else []
    return {*audience, *([cell.owner.handle] if cell.owner.is_agent else [])}


def reaches(a: Cell, b: Cell) -> bool:
    """Whether all who may read `b` may read `a`, in whichever project."""
    if a.end_user_id != b.end_user_id:
        return False
    if Visibility.SHARED in (a.visibility, b.visibility):
        return a.visibility == Visibility.SHARED
    return readers_of(b) <= readers_of(a) and (bool(readers_of(b)) or a.owner_id == b.owner_id)


def can_supersede(a: Cell, b: Cell) -> bool:
    """Whether nobody is left with nothing if `a` supersedes `b`."""
    if b.mandatory:
        return a.mandatory and scopes.covers(a, b)
    return reaches(a, b) and scopes.restricts_no_more(a, b)


def lasts_as_long(a: Cell | CellState, b: Cell | CellState) -> bool:
    return not a.expires_at or bool(b.expires_at and b.expires_at <= a.expires_at)


def has_guards_of(a: Cell | CellState, b: Cell | CellState) -> bool:
    return all(guard in (a.guards or ()) for guard in b.guards or ())


def standing_lost(new: Cell | CellState, replaced: Collection[Cell]) -> list[str]:
    """What an entry to be replaced is, and the new one is not."""
    editors = {name for old in replaced for name in tags.values(old.tags, "editors")}
    editors -= {*tags.values(new.tags, "editors")}
    lost = {
        "critical": new.priority != Priority.CRITICAL and any(old.priority == Priority.CRITICAL for old in replaced),
        "protected": not new.protected and any(old.protected for old in replaced),
        "enforced by a guard": not all(has_guards_of(new, old) for old in replaced),
        "owned": not new.owners and any(old.owners for old in replaced),
        "meant to last": not all(lasts_as_long(new, old) for old in replaced),
        f"open to edits by {', '.join(sorted(editors))}": bool(editors),
    }
    return [name for name, applies in lost.items() if applies]


def stands_in_for(twin: Cell, state: CellState) -> bool:
    """Whether a cell with the same owner, text and scope as `state` serves all its readers, for as long."""
    other = Cell(owner=twin.owner, tags=state.tags, paths=state.paths, visibility=state.visibility)
    other.mandatory, other.end_user = state.mandatory, state.end_user
    is_as_strong = lasts_as_long(twin, state) and has_guards_of(twin, state)
    return twin.present_status == state.status and can_supersede(twin, other) and is_as_strong


def describe_reach(cell: Cell) -> str:
    """Who gets an entry, and until when, in words."""
    if cell.mandatory:
        who = scopes.describe(cell)
    else:
        named = "every agent" if cell.visibility == Visibility.SHARED else " and ".join(sorted(readers_of(cell)))
        limits = ((name, tags.values(cell.tags, name)) for name in tags.RESTRICTING)
        where = "".join(f", for the {name} {' or '.join(values)}" for name, values in limits if values)
        who = f"{named}{where}" if named else "no agent"
    return f"{who}, until {cell.expires_at:%Y-%m-%d %H:%M} UTC" if cell.expires_at else who


def describe_change_of_reach(before: Cell, after: Cell) -> str:
    old, new = describe_reach(before), describe_reach(after)
    return "" if old == new else masked(f"It reached {old}. Now it reaches {new}.")


def merged_fields(kept: Cell, other: Cell) -> dict[str, Any]:
    """The changes by which `kept`, which reaches the readers of both, also lasts and is found as `other` did."""
    anchors = {place_of(anchor): anchor for anchor in (*other.state.anchors, *kept.state.anchors)}
    return {
        "tags": [*kept.tags, *tags.within(other.tags, *tags.TRIGGERING)],
        "paths": sorted({*kept.paths, *other.paths}),
        "anchors": [anchors[place] for place in sorted(anchors)][:MAX_ANCHORS],
        "guards": [*kept.state.guards, *other.state.guards],
        "expires_at": kept.expires_at if lasts_as_long(kept, other) else other.expires_at,
        "protected": kept.protected or other.protected,
        "priority": min(kept.priority, other.priority, key=Priority.values.index),
        "importance": max(kept.importance, other.importance),
    }
