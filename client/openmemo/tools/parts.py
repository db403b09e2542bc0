"""Parameters and results that several tools share."""

from collections.abc import Mapping
from typing import Any

from openmemo.rules.tags import TRIGGERING
from openmemo.tools.registry import plain, text, texts

ID = text("The entry's id, from a search or a list.")
TASK = text("What you are about to do, in a sentence or two. Rules and memories are chosen by it.")
FILES = texts("Paths that the task touches.")
USER = text("The id of the customer or other end user whom this is about, if any.")
SCENE = text("A name for the task or conversation, which keeps its entries together.")
TAGS = plain(
    "object",
    'Such as {"skill": ["deploy"], "project": ["billing"]}.',
    properties={name: {"type": "array", "items": {"type": "string"}} for name in ("project", *TRIGGERING)},
)
ANCHORS = texts("The code that it is about, as path::Class.method. If that changes, the entry is marked stale.")
SHOWN = ("id", "version", "content", "collection", "scene", "tags", "owner", "observed_at", "score", "conflicts")
OF_OUTCOMES = ("id", "version", "outcome", "message", "review_url", "warnings")


def brief(cell: Mapping[str, Any]) -> dict[str, Any]:
    """Every key costs the model tokens, so only those that it can use."""
    shown = {
        name: cell[name]
        for name in (*SHOWN, "ended_at", "user_id", "mandatory", "stale_note", "scope_note")
        if cell.get(name)
    }
    if cited := cell.get("citation"):
        shown |= {"source": cited["text"], "document": cited["document_id"]}
    return shown | ({"shortened": True} if cell.get("layer", "source") != "source" else {})


def outcome(reply: Mapping[str, Any]) -> dict[str, Any]:
    return {name: reply[name] for name in OF_OUTCOMES if name in reply}
