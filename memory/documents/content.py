"""A document as read, whatever its format. Nothing here or in `formats` needs Django."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from governance.errors import Refusal
from governance.text import UNSTORABLE
from openmemo.decoding import NOT_UTF8, text_of
from openmemo.documents import LARGEST

MAX_BYTES = LARGEST
LONGEST_HEADING = 200


class Unreadable(Refusal):
    code = "unreadable"


class Block(NamedTuple):
    """A paragraph, a list's item, some code, or one row under a table's `header`."""

    text: str
    heading: str = ""
    page: int = 0
    header: str = ""
    row: int = 0


@dataclass
class Content:
    blocks: list[Block] = field(default_factory=list)
    title: str = ""
    front_matter: dict[str, str | list[str]] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)
    pages: int = 0
    warnings: list[str] = field(default_factory=list)
    headings: dict[int, str] = field(default_factory=dict)  # Those that the next block is under, by level.

    @property
    def heading(self) -> str:
        return " > ".join(self.headings.values())

    def add(self, text: str, page: int = 0) -> None:
        if text := tidy(text).strip("\n"):
            self.blocks.append(Block(text, self.heading, page))

    def add_heading(self, level: int, text: str) -> None:
        if len(text := " ".join(tidy(text).split())) > LONGEST_HEADING or not text:
            return self.add(text)
        if level <= max(self.headings, default=0):
            self.close_section()
        self.headings = {above: title for above, title in self.headings.items() if above < level} | {level: text}
        self.title = self.title or (text if level <= 1 else "")

    def close_section(self) -> None:
        """End the current section, keeping its heading even if nothing is under it."""
        if self.heading and not (self.blocks and self.blocks[-1].heading == self.heading):
            self.blocks.append(Block("", self.heading))

    def add_table(self, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]]) -> None:
        head, heading = f"{_table_line(header)}\n{_table_line(['---'] * len(header))}", self.heading
        lines = [Block(_table_line(row), heading, 0, head, number) for number, row in rows if "".join(row).strip()]
        self.blocks += lines or [Block(head, heading)]


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(tidy(cell).split()).replace("|", "\\|") for cell in cells) + " |"


def tidy(text: str) -> str:
    """The text without what differs between two savings of it."""
    lines = re.split(r"\r\n?|\n", unicodedata.normalize("NFC", UNSTORABLE.sub("", text).replace("\xa0", " ")))
    return "\n".join(map(str.rstrip, lines))


def decoded(raw: bytes) -> str:
    if (text := text_of(raw)) is None:
        raise Unreadable(NOT_UTF8)
    return tidy(text)
