"""Cutting a document by its structure. No chunk crosses a heading, a page or the edge of a table."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from memory.documents.content import Block, Unreadable
from memory.domain.passages import passages

SHORTEST, LONGEST = 500, 1500  # Characters, without the heading and the header.
LONGEST_HEADER = 20_000


class Chunk(NamedTuple):
    content: str
    heading: str = ""
    page: int = 0
    rows: list[int] | None = None


def chunks_of(blocks: Iterable[Block]) -> Iterator[Chunk]:
    for (heading, page, header), run in groupby(blocks, lambda block: (block.heading, block.page, block.header)):
        if len(header) > LONGEST_HEADER:
            raise Unreadable(f"A table's header is longer than {LONGEST_HEADER:,} characters.")
        for group in _packed(run, len(header)):
            body = ("\n" if header else "\n\n").join(filter(None, [header, *(block.text for block in group)]))
            content = "\n\n".join(filter(None, [heading and f"# {heading}", body]))
            yield Chunk(content, heading, page, [group[0].row, group[-1].row] if header else None)


def _packed(blocks: Iterable[Block], extra: int) -> Iterator[list[Block]]:
    """Group blocks into chunks. Where to cut depends on the text, so an insertion moves only the next few cuts."""
    group: list[Block] = []
    size = 0
    for block in (whole._replace(text=text) for whole in blocks for text in _pieces(whole.text, LONGEST + extra)):
        if group and (size + len(block.text) > LONGEST + extra or block.row < group[-1].row):
            yield group
            group, size = [], 0
        group.append(block)
        size += len(block.text)
        if size >= SHORTEST + extra and zlib.crc32(block.text.encode()) % SHORTEST < len(block.text):
            yield group
            group, size = [], 0
    yield from [group] if group else []


def _pieces(text: str, limit: int) -> list[str]:
    return [text] if len(text) <= limit else [text[start:end] for start, end in passages(text)]
