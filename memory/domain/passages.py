"""Cutting text into sentences, and into passages short enough for a model to read whole."""

import hashlib
import re
from collections.abc import Iterator
from uuid import UUID

Span = tuple[int, int]
PASSAGE_BYTES = 1000
SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[DM]r\.)(?<!^\d\.)\s+(?![a-z\s])"
    r"|(?<=[。！？])"
    r"|\n(?=[^\S\n]{0,40}(?:[\n*•#>|-]|\d+[.)])|[^a-z\s])",
    re.MULTILINE,
)


def sentences(text: str) -> list[Span]:
    """The spans of the text's sentences. Never empty for text that is not blank."""
    spans: list[Span] = []
    start = 0
    for boundary in [*(found.span() for found in SENTENCE_END.finditer(text)), (len(text), len(text))]:
        spans += within_limit(text, start, boundary[0])
        start = boundary[1]
    return spans


def within_limit(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        piece = text[start : min(end, start + PASSAGE_BYTES)].encode()[:PASSAGE_BYTES].decode(errors="ignore")
        if start + len(piece) < end and (space := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[:space]
        if piece.strip():
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start += len(piece)


def passages(text: str) -> list[Span]:
    spans: list[Span] = []
    for start, end in sentences(text):
        if spans and len(text[spans[-1][0] : end].encode()) <= PASSAGE_BYTES:
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    return spans


def text_digest(text: str) -> UUID:
    return UUID(bytes=hashlib.sha256(text.encode()).digest()[:16])
