"""What a cell's metadata says of the instruction file that it came from. No database."""

import re
from collections.abc import Iterable
from typing import Any

from openmemo.rules.outline import Layout

SOURCE = "openmemo_source"
# Release 0.1.0 kept an entry's headings only in its content, as in "[Testing > Unit] Mock the gateway."
LABEL = re.compile(r"\[([^\n]{1,300}?)\]\s(?=[^\s\[])")
# A heading of only these words says nothing about what its entries are about.
GENERIC = re.compile(
    r"\b(?:agents?|claude|gemini|copilot|cursor|github|ai|md|instructions?|guidelines?|guide|rules?|memory|project"
    r"|repo|repository|for|the|team|our|and|code|coding|development|general|notes|conventions)\b|\W"
)
TEXTS = ("project", "file", "lead", "marker", "prefix")


class Sourced:
    """For a cell, and for its state."""

    content: Any
    metadata: Any

    @property
    def layout(self) -> Layout | None:
        """None if it came from no file, or has been reworded so that its lead or heading may no longer fit."""
        if not (isinstance(source := self.metadata.get(SOURCE), dict) and _is_well_formed(source)):
            return None
        layout = Layout.of({"rank": source["line"]} | source)
        if layout and "rank" not in source:
            label = LABEL.match(self.content)
            section, prefix = (tuple(label[1].split(" > ")), label[0]) if label else ((), "")
            return layout._replace(section=section, prefix=prefix, marker="" if prefix.endswith("\n") else "- ")
        return layout if layout and self.content.startswith(layout.prefix) and layout.lead in layout.prefix else None

    @property
    def section(self) -> list[str]:
        return list(layout.section) if (layout := self.layout) else []

    @property
    def topic(self) -> list[str]:
        """Those of its headings that say what it is about."""
        return topical_headings(layout.section, layout.project) if (layout := self.layout) else []


def topical_headings(headings: Iterable[str], project: str) -> list[str]:
    return [heading for heading in headings if GENERIC.sub("", heading.lower().replace(project or "\0", ""))]


def _is_well_formed(source: dict[str, Any]) -> bool:
    """Metadata is free JSON, and no mistake in it may keep a rule from being delivered."""
    lists = [(source.get("section", []), str), (source.get("levels", []), int)]
    return (
        {"project", "file", "line"} <= source.keys()
        and all(isinstance(source.get(name, ""), str) for name in TEXTS)
        and all(isinstance(source.get(name, 0), int | float) for name in ("line", "rank"))
        and all(isinstance(items, list) and all(isinstance(item, kind) for item in items) for items, kind in lists)
    )
