"""Markdown, and plain text."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from memory.documents.content import Content, Unreadable, decoded
from openmemo.rules import front_matter

DEEPEST = 50
# Only the blocks matter.
PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * DEEPEST + 2}).enable("table").disable("inline")
WIKILINK = re.compile(r"\[\[([^\[\]|#^\n]{1,200})[^\[\]\n]{0,400}\]\]")
RELATIVE_LINK = re.compile(r"\]\(([^():#\s]{1,200}\.\w{2,8})(?:#[^()\s]{0,200})?\)")
CODE = ("fence", "code_block")
CODE_SPAN = re.compile(r"`[^`\n]*`")


class Part(NamedTuple):
    node: SyntaxTreeNode
    text: str  # As it was written.
    line: int


def parts_of(body: str) -> Iterator[Part]:
    """Each block at the top, with a list as its items. Lines that make no block, such as link targets, come too."""
    lines, position = body.split("\n"), 0
    tokens = PARSER.parse(body)
    # Past its limit, the parser takes all the rest of the file for part of that item.
    too_deep = (token for token in tokens if token.level > 2 * DEEPEST and token.type.endswith("item_open"))
    if deep := next(too_deep, None):
        raise Unreadable(f"The list at line {(deep.map or [0])[0] + 1} is nested more than {DEEPEST} deep.")
    for block in SyntaxTreeNode(tokens).children:
        for node in block.children if block.type.endswith("_list") else [block]:
            start, end = node.map or (position, position)
            yield from _leftover(lines, position, start)
            yield Part(node, "\n".join(lines[start:end]).rstrip(), start + 1)
            position = end
    yield from _leftover(lines, position, len(lines))


def _leftover(lines: list[str], start: int, end: int) -> Iterator[Part]:
    if text := "\n".join(lines[start:end]).strip():
        yield Part(SyntaxTreeNode(), text, start + 1)


def heading_of(node: SyntaxTreeNode) -> tuple[int, str]:
    return int(node.tag[1]), node.children[0].content


def _cells_in(row: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))
    return [cell.replace("\\|", "|") for cell in cells]


def read_markdown(raw: bytes) -> Content:
    fields, body = front_matter.split(decoded(raw))
    title = fields.get("title")
    content = Content(title=title if isinstance(title, str) else "", front_matter=fields)
    for node, text, _ in parts_of(body):
        if node.type == "heading":
            content.add_heading(*heading_of(node))
        elif node.type == "table":
            header, _, *rows = map(_cells_in, text.split("\n"))  # The parser drops what a row has beyond its header.
            content.add_table(header, enumerate(rows, 1))
        elif node.type != "hr":
            content.add(text)
        if node.type not in CODE:
            prose = CODE_SPAN.sub("", text)
            content.links += [*WIKILINK.findall(prose), *map(unquote, RELATIVE_LINK.findall(prose))]
    return content


def read_text(raw: bytes) -> Content:
    content = Content()
    for paragraph in decoded(raw).split("\n\n"):
        content.add(paragraph)
    return content
