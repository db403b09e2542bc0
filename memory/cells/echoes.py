"""Recalled text that an agent writes back. Stored, it would be recalled and written again, and grow each time."""

import re

from governance.actors import Actor
from memory.domain.passages import text_digest
from memory.domain.state import CellState
from memory.models import Passage
from memory.storage.reads import visible_cells
from openmemo.rules.block import MEMORIES_END, MEMORIES_HEAD, RULES_END, RULES_HEAD

FRAME = {line for part in (RULES_HEAD, RULES_END, MEMORIES_HEAD, MEMORIES_END) for line in part.splitlines()}
ENTRY_HEAD = re.compile(r"\(\w+, from .*, \d{4}-\d\d-\d\d[\w ,.-]*\)")
MARKER = re.compile(r"^(?:> |- (?:\[critical\] )?|\* )")
MOST_LINES = 400


def is_echo(actor: Actor, state: CellState) -> bool:
    """Whether it has several lines, and each is an entry that the agent already reads, or our own framing."""
    lines = [line.strip() for line in state.content.splitlines() if line.strip()]
    # A shared digest, or a handoff, gives others what they lacked.
    for_itself = not actor.is_person and not state.mandatory and (state.visibility == "private" or lines[0] in FRAME)
    if not (for_itself and 1 < len(lines) <= MOST_LINES and state.collection != "handoff"):
        return False
    unknown = {MARKER.sub("", line) for line in lines if line not in FRAME and not ENTRY_HEAD.fullmatch(line)}
    found = Passage.objects.filter(
        digest__in=map(text_digest, unknown), until_version=None, cell__in=visible_cells(actor)
    )
    return len(set(found.values_list("digest"))) == len(unknown)
