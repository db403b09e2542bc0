"""Entries from instruction files, put back under their headings in the order that their authors chose."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

BOLD = 7  # The level of a line in bold that serves as a heading.


class Layout(NamedTuple):
    """Where an entry stands in its file, and how it was written there."""

    project: str
    file: str
    rank: float  # Orders a file's entries. It begins as the line, and stays when lines are added above.
    section: tuple[str, ...] = ()
    levels: tuple[int, ...] = ()  # Of those headings.
    lead: str = ""  # The line that introduces its list.
    marker: str = ""  # Its bullet or number. A paragraph has none.
    prefix: str = ""  # The start of its content that only repeats the lead or a heading, so that it can stand alone.

    @classmethod
    def of(cls, sent: Mapping[str, Any] | None) -> "Layout | None":
        if not sent:
            return None
        known: dict[str, Any] = {name: sent[name] for name in cls._fields if name in sent}
        known |= {name: tuple(known.get(name, ())) for name in ("section", "levels")}
        return cls(**known)


class Entry(Protocol):
    @property
    def content(self) -> str: ...
    @property
    def paths(self) -> Iterable[str]: ...
    @property
    def layout(self) -> Layout | None: ...


class Step(NamedTuple):
    """What comes between one entry and the next."""

    new_file: bool
    headings: list[tuple[int, str]]
    lead: str
    divider: bool  # Without one, it would seem to be under the heading or the lead before it.
    same_list: bool


E = TypeVar("E", bound=Entry)


def in_reading_order(entries: Iterable[E]) -> list[E]:
    """Sort entries: those from no file stay first, as they are. Then each file, the widest first."""

    def place(entry: E) -> tuple[Any, ...]:
        if not (layout := layout_of(entry)):
            return ()
        return layout.project, bool(entry.paths), layout.file.count("/"), *file_of(entry), layout.rank

    return sorted(entries, key=place)


def layout_of(entry: Entry) -> Layout | None:
    return getattr(entry, "layout", None)  # A program's own rule objects need have none.


def file_of(entry: Entry) -> tuple[str, ...]:
    """Return a key for an entry's file. One that two others import is two here, if they give it different scopes."""
    return (layout.project, layout.file, *entry.paths) if (layout := layout_of(entry)) else ()


def own_text(entry: Entry) -> str:
    return entry.content.removeprefix(layout.prefix) if (layout := layout_of(entry)) else entry.content


def steps(entries: Iterable[E]) -> Iterator[tuple[Step, E]]:
    """Yield each entry with the step that leads to it. `entries` are in reading order."""
    nowhere = Layout("", "", 0, marker="- ")
    file, last = None, nowhere
    for entry in entries:
        layout, new_file = layout_of(entry) or nowhere, file_of(entry) != file
        file, last = file_of(entry), nowhere if new_file else last
        headings = _headings(last.section, layout) if layout.section != last.section else []
        leaves_list = last.lead and layout.marker and not (layout.lead or headings)
        divider = bool(leaves_list or (last.section and not layout.section))
        same_lead = not (new_file or headings or divider) and layout.lead == last.lead
        same_list = same_lead and bool(layout.marker and last.marker)
        yield Step(new_file, headings, "" if same_lead else layout.lead, divider, same_list), entry
        last = layout


def _headings(above: Sequence[str], layout: Layout) -> list[tuple[int, str]]:
    levels = [0]
    for level in (*layout.levels, *[0] * len(layout.section))[: len(layout.section)]:
        levels.append(BOLD if level == BOLD else min(max(level, levels[-1] + 1), 6))
    shared = next((i for i, (a, b) in enumerate(zip(above, layout.section, strict=False)) if a != b), len(above))
    # On the way back out of a subsection, the heading is said again.
    return list(zip(levels[1:], layout.section, strict=True))[min(shared, max(len(layout.section) - 1, 0)) :]


def markdown(step: Step, entry: Entry, text: str, *, top_level: int = 1) -> str:
    """An entry as `text`, with the headings and the lead that `step` puts before it."""
    lines = ["---\n"] if step.divider else []
    for level, heading in step.headings:
        lines.append(f"**{heading}**" if level == BOLD else f"{'#' * min(level + top_level - 1, 6)} {heading}")
    lines += [step.lead] if step.lead else []
    if not (layout := layout_of(entry)):
        return f"- {text}\n"
    indented = re.sub(r"\n(?=.)", "\n" + " " * min(len(layout.marker), 4), text)
    return ("" if step.same_list or step.new_file else "\n") + "\n".join([*lines, layout.marker + indented]) + "\n"
