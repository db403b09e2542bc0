"""Reading the pyramid. A line is shown only while its cell is as it was, and only to those who may read that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.actors import Actor
from memory.cells.contradictions import rivals_of
from memory.cells.memories_section import escape_section_tags, quoted
from memory.models import Cell, Summary
from memory.storage import reads

Level = Summary.Level
MOST = 2  # More than so many of one level, and the level above stands for them.


class Line(NamedTuple):
    cell: Cell
    text: str


@dataclass(frozen=True)
class VisibleSummary:
    summary: Summary
    lines: list[Line]

    @property
    def entry(self) -> str:
        """For the block."""
        summary, name = self.summary, self.summary.get_level_display().lower()
        about = "" if summary.level == Level.PROFILE else f" {escape_section_tags(summary.title)}"
        head = f"(extracts from the {name}{about}, from {escape_section_tags(summary.owner.name)})\n"
        return head + "".join(quoted(f"- {line.text}") for line in self.lines)


def with_related() -> QuerySet[Summary]:
    return Summary.objects.select_related("owner", "scene", "end_user", "parent__owner", "parent__parent__owner")


def show(reader: Actor, summaries: Sequence[Summary], among: Q | None = None) -> list[VisibleSummary]:
    """The summaries that have lines the reader may see. A profile mixes every visibility, so it is its owner's."""
    summaries = [s for s in summaries if reader.reads_all or s.level != Level.PROFILE or s.owner == reader.principal]
    cited = {line[0] for summary in summaries for line in summary.lines}
    found = reads.visible_cells(reader).live().with_related().filter(among or Q(), pk__in=cited)
    cells = {(str(cell.id), cell.version): cell for cell in found if cell.is_intact}
    shown = [
        VisibleSummary(summary, [Line(c, c.content[i:j]) for id, n, i, j in summary.lines if (c := cells.get((id, n)))])
        for summary in summaries
    ]
    return [item for item in shown if item.lines]


def covering_summaries(reader: Actor, left_out: Sequence[Cell], among: Q) -> list[VisibleSummary]:
    """The lowest level that covers these cells in a few summaries, with their own lines first."""
    rank = {cell.id: place for place, cell in enumerate(left_out)}
    episodes = dict(Cell.objects.filter(pk__in=rank).values_list("pk", "placement__episode"))
    known = with_related().in_bulk(filter(None, episodes.values()))
    level = list(dict.fromkeys(known[episodes[pk]] for pk in rank if episodes.get(pk) in known))
    while len(level) > MOST:
        above = [
            s.parent if s.parent and (s.level == Level.EPISODE or s.owner == reader.principal) else s for s in level
        ]
        if above == level:
            break
        level = list(dict.fromkeys(above))
    shown = show(reader, level[:MOST], among)
    disputed = rivals_of(reader, [line.cell for item in shown for line in item.lines])

    def undisputed_lines(item: VisibleSummary) -> list[Line]:
        lines = (line for line in item.lines if line.cell.id not in disputed)
        return sorted(lines, key=lambda line: rank.get(line.cell.id, len(rank)))

    return [replace(item, lines=undisputed_lines(item)) for item in shown]


def fitted(shown: Sequence[VisibleSummary], room: int, given: Collection[UUID]) -> list[VisibleSummary]:
    """As many lines as fit in so many bytes, without those of cells that are `given` anyway."""
    kept, included = [], set(given)
    for item in shown:
        lines: list[Line] = []
        for line in (line for line in item.lines if line.cell.id not in included):
            if len(replace(item, lines=[*lines, line]).entry.encode()) <= room:
                lines.append(line)
                included.add(line.cell.id)
        if lines:
            kept.append(replace(item, lines=lines))
            room -= len(kept[-1].entry.encode())
    return kept
