"""A parsed source, and hashes of its parts that ignore comments and formatting.

Walking every node from Python would cost as much as parsing. So a pattern finds the few places that matter, the tree
says what is there, and a copy of the source is rewritten in place. Anchors store these hashes: changing how they are
made turns every anchored memory stale.
"""

import re
import time
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from typing import Any

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser
from tree_sitter_language_pack import get_language

from openmemo.code.facts import Class, Function, Import, Unreadable

SECONDS = 20
CHUNK = 65536
LONGEST_SIGNATURE, LONGEST_DOCSTRING = 8000, 2000
SPACE, BOUNDARY = ord(" "), 0x10
LAYOUT = b" \t\n\f\v\\"
# Inside a literal, layout and punctuation are content, so they are respelled as bytes that nothing drops.
LITERAL = bytes.maketrans(b" \t\n\f\\,;()'", bytes([1, 2, 3, 4, 5, 6, 7, 8, 14, 15]))
ONE_QUOTE = bytes.maketrans(b"'", b'"')
WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_$" else SPACE for byte in range(256))
STARTS = re.compile(rb"""["'`/]""")
OPENING = re.compile(rb"\((?<![\w)\]]\()")
TRAILING_COMMA = re.compile(rb",(?=[)\]}>])")
GAP = re.compile(rb"[;\n][\s;]*")
QUOTE = re.compile(rb"""(\w*)("{3}|'{3}|["'])""")
ESCAPED_QUOTE = re.compile(rb"""\\(?:\\|(["']))""")

grammar = cache(get_language)


class Reader:
    """A language's module subclasses this, and fills the three lists in `read`."""

    comments = frozenset({"comment", "html_comment"})
    literals: frozenset[str] = frozenset()
    holding_statements: frozenset[str] = frozenset()  # Where a line break is as good as a semicolon.
    needing_semicolons: frozenset[str] = frozenset()
    needing_no_parentheses: frozenset[str] = frozenset()  # Around an expression directly inside them.

    def __init__(self, text: str, name: Any, file: str | None) -> None:
        self.data = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace") + b"\n"
        self.file, self.deadline = file, time.monotonic() + SECONDS
        self.functions: list[Function] = []
        self.classes: list[Class] = []
        self.imports: list[Import] = []
        self.plain = bytearray(self.data)
        self.comment_spans: list[tuple[int, int]] = []
        self.root = self.parse(grammar(name), self.data)
        if self.root.has_error and (easier := self.simplified()) != self.data:
            self.root = second if not (second := self.parse(grammar(name), easier)).has_error else self.root
        self.mask_comments_and_literals()
        self.drop_parentheses()
        if self.holding_statements:
            self.mark_statements()

    def read(self) -> None:
        raise NotImplementedError

    def simplified(self) -> bytes:
        """The source, byte for byte, with valid code that the grammar rejects respelled as code of the same shape."""
        return self.data

    def parse(self, language: Grammar, data: bytes) -> Node:
        def chunk(offset: int, point: object) -> bytes:
            return data[offset : offset + CHUNK] if time.monotonic() < self.deadline else b""

        tree = Parser(language).parse(chunk if len(data) > CHUNK else data)
        self.require_time()
        return tree.root_node

    def require_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise Unreadable(f"It takes over {SECONDS} seconds to parse.")

    def at(self, start: int, end: int) -> Node | None:
        """Each call walks down from the root, which adds up in deeply nested code."""
        self.require_time()
        return self.root.named_descendant_for_byte_range(start, end)

    def mask_comments_and_literals(self) -> None:
        position, data, plain = 0, self.data, self.plain
        while found := STARTS.search(data, position):
            position = found.end()
            if not (node := self.at(position - 1, position)):
                continue
            kind, (start, end) = node.type, node.byte_range
            if kind in self.comments:
                plain[start:end] = b" " * (end - start)
                self.comment_spans.append((start, end))
            elif kind in self.literals:
                plain[start:end] = plain_literal(data[start:end])
            else:
                continue
            position = max(position, end)

    def drop_parentheses(self) -> None:
        for found in OPENING.finditer(bytes(self.plain)):
            if (node := self.at(*found.span())) and node.start_byte == found.start() and self.is_wrapping(node):
                self.plain[node.start_byte] = self.plain[node.end_byte - 1] = SPACE

    def is_wrapping(self, node: Node) -> bool:
        """Whether these are parentheses that a formatter adds and removes."""
        outer = node.type == "parenthesized_expression" and node.parent
        return bool(outer and outer.type in self.needing_no_parentheses)

    def mark_statements(self) -> None:
        text, plain = bytes(self.plain), self.plain
        for found in GAP.finditer(text):
            start, end = found.span()
            before = start - 1
            while before > 0 and text[before] in LAYOUT:
                before -= 1
            semicolon = b";" in found[0]
            # Beside a brace the boundary goes without saying.
            may_divide = end < len(text) and text[before] not in b"{}:," and text[end] not in b"})"
            if not (semicolon or may_divide):
                continue
            kind = around.type if (around := self.at(max(before, 0), end + 1)) else ""
            if semicolon and kind not in self.needing_semicolons:
                plain[start:end] = b" " * (end - start)
            if may_divide and kind in self.holding_statements:
                plain[start] = BOUNDARY

    def digest(self, start: int, end: int, extra: bytes = b"") -> str:
        text = bytes(self.plain[start:end])
        dense = TRAILING_COMMA.sub(b"", text.translate(ONE_QUOTE, LAYOUT).strip(b"\x10"))
        # The words as well, or `not found` would equal `notfound`.
        return sha256(extra + dense + b" ".join(text.translate(WORDS).split())).hexdigest()[:16]

    def between(self, start: int, end: int) -> str:
        """As written, but for its comments."""
        if self.plain[start:end] == (written := self.data[start:end]):
            return written.decode(errors="replace").strip()
        spans, parts = self.comment_spans, []
        place = bisect_left(spans, (start, 0))
        while place < len(spans) and spans[place][0] < end:
            parts.append(self.data[start : spans[place][0]].rstrip(b" \t"))
            start, place = spans[place][1], place + 1
        text = b"".join([*parts, self.data[start:end]]).decode(errors="replace").strip()
        return re.sub(r"\n\s*\n", "\n", text) if parts else text

    def text(self, node: Node | None) -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def field(self, node: Node, name: str) -> str | None:
        child = node.child_by_field_name(name)
        return self.between(*child.byte_range) if child else None

    def parts(self, node: Node | None) -> list[Node]:
        return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []

    def described(self, first: Node, start: int, body: int, last: Node, *, extra: bytes = b"") -> dict[str, Any]:
        """The fields of a definition that begins with `first`, whose signature is from `start` up to `body`."""
        signature = self.between(start, body).rstrip(":;, \n")
        if "\n" in signature:
            line = self.data[self.data.rfind(b"\n", 0, start) + 1 : start]
            signature = signature.replace("\n" + line[: len(line) - len(line.lstrip())].decode(), "\n")
        return {
            "raw_signature": signature if len(signature) <= LONGEST_SIGNATURE else signature[:LONGEST_SIGNATURE] + "…",
            "signature_hash": self.digest(first.start_byte, body, extra),
            "body_hash": self.digest(body, last.end_byte),
            "line_start": first.start_point[0] + 1 + self.data.count(b"\n", first.start_byte, start),
            "line_end": last.end_point[0] + 1,
            "file": self.file,
        }

    def comment_above(self, start: int) -> str | None:
        """The comments that touch a definition from above, on lines of their own."""
        lines: list[str] = []
        place = bisect_left(self.comment_spans, (start, 0))
        while place and len(lines) < 200:
            begin, end = self.comment_spans[place := place - 1]
            if start - end > 200 or self.data[end:start].strip(b" \t") != b"\n":
                break
            if self.data[self.data.rfind(b"\n", 0, begin) + 1 : begin].strip():
                break
            lines[:0] = self.data[begin:end].decode(errors="replace").removesuffix("*/").splitlines()
            start = begin
        return docstring(line.strip().lstrip("/*").removeprefix(" ") for line in lines)

    def error_line(self) -> int | None:
        node = self.root
        while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
            node = inner
        return node.start_point[0] + 1 if self.root.has_error else None


def plain_literal(written: bytes) -> bytes:
    """Of the same length, and the same whichever quotes it has."""
    if not (opening := QUOTE.match(written)) or not written[opening.end() :].endswith(opening[2]):
        return written.translate(LITERAL)
    prefix, quote = opening[1].lower(), b'"'.ljust(len(opening[2]))
    inside = written[opening.end() : -len(quote)].translate(LITERAL)
    if b"\x05" in inside and b"r" not in prefix:
        marked = ESCAPED_QUOTE.sub(lambda found: b"\v" + found[1] if found[1] else found[0], written)
        inside = marked[opening.end() : -len(quote)].translate(LITERAL)
    return prefix + quote + inside + quote


def docstring(lines: Iterable[str]) -> str | None:
    return "\n".join(lines).strip()[:LONGEST_DOCSTRING] or None


def qualified(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name
