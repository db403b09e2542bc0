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
    for (heading, page, header), run in groupby(blocks, lambda each: (each.heading, each.page, each.header)):
        if len(header) > LONGEST_HEADER:
            raise Unreadable(f"A table's header is longer than {LONGEST_HEADER:,} characters.")
        for some in _packed(run, len(header)):
            body = ("\n" if header else "\n\n").join(filter(None, [header, *(each.text for each in some)]))
            content = "\n\n".join(filter(None, [heading and f"# {heading}", body]))
            yield Chunk(content, heading, page, [some[0].row, some[-1].row] if header else None)


def _packed(blocks: Iterable[Block], extra: int) -> Iterator[list[Block]]:
    """Where to cut depends on the text there, so an insertion moves only the next few cuts."""
    some: list[Block] = []
    size = 0
    for block in (each._replace(text=text) for each in blocks for text in _pieces(each.text, LONGEST + extra)):
        if some and (size + len(block.text) > LONGEST + extra or block.row < some[-1].row):
            yield some
            some, size = [], 0
        some.append(block)
        size += len(block.text)
        if size >= SHORTEST + extra and zlib.crc32(block.text.encode()) % SHORTEST < len(block.text):
            yield some
            some, size = [], 0
    yield from [some] if some else []


def _pieces(text: str, limit: int) -> list[str]:
    return [text] if len(text) <= limit else [text[start:end] for start, end in passages(text)]
