"""Memories as they go into an agent's prompt."""

import unicodedata

import regex

from memory.domain.short_forms import SOURCE
from memory.domain.state import CORE, TIER, TURN
from memory.models import Cell
from memory.storage.citations import citation_of

OPENING_BRACKET = regex.compile("[<＜﹤‹〈⟨〈˂ᐸ❮]")
INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{M}\p{C}\s]")
SECTION_TAG = regex.compile(
    rf"{OPENING_BRACKET.pattern}\W?(?:rules?|memor(?:y|ies)|\P{{ASCII}}|\w*\P{{ASCII}})", regex.I
)


def memory_entry(cell: Cell, text: str, layer: str = SOURCE, *, disputed: bool = False) -> str:
    notes = [cell.cell_type, f"from {_source_of(cell)}", f"{cell.observed_at:%Y-%m-%d}"]
    notes += [f"no longer true since {cell.ended_at:%Y-%m-%d}"] if cell.ended_at else []
    flags = {"shortened": layer != SOURCE, "contradicted by another entry": disputed, "stale": cell.is_stale}
    notes += [flag for flag, applies in flags.items() if applies]
    if cell.success_rate is not None:
        notes.append(f"worked {cell.successes} of {cell.successes + cell.failures} times")
    entry = f"({', '.join(notes)})\n{quoted(text)}"
    return f"{entry}{cell.stale_note}\n" if cell.stale_note else entry


def _source_of(cell: Cell) -> str:
    tier, citation = cell.metadata.get(TIER), citation_of(cell)
    origin = f"core block {cell.metadata.get('name')}" if tier == CORE else ""
    origin = f"said by {cell.metadata.get('role')}" if tier == TURN else origin
    origin = f"in {' > '.join([layout.file, *layout.section[-1:]])}" if (layout := cell.layout) else origin
    where = " ".join((f"in {citation['text']}" if citation else origin).split())[:300]
    return escape_section_tags(", ".join(filter(None, [cell.owner.name, where])))


def quoted(text: str) -> str:
    """Quote every line, so that none can start a section or an entry of its own."""
    return "".join(f"> {line}\n" for line in escape_section_tags(text).splitlines())


def escape_section_tags(text: str) -> str:
    """Escape brackets only where the text imitates our tags, so that code stays as it was written."""
    if not OPENING_BRACKET.search(text):
        return text
    skeleton = INVISIBLE.sub("", unicodedata.normalize("NFKD", text))
    return OPENING_BRACKET.sub("&lt;", text) if SECTION_TAG.search(skeleton) else text
