import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn

from memory.documents.content import MAX_BYTES, Content, Unreadable

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # A second copy of a text box.
TEXT, RUN, PARAGRAPH, TABLE, ROW, CELL = map(qn, ("w:t", "w:r", "w:p", "w:tbl", "w:tr", "w:tc"))
MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:noBreakHyphen"): "-", PARAGRAPH: "\n"}
HIDDEN = {FALLBACK, *map(qn, ("w:pPr", "w:del", "w:moveFrom"))}


def read_docx(raw: bytes) -> Content:
    if raw.startswith(COMPOUND_FILE):
        raise Unreadable("It is encrypted with a password, or is an old .doc. Save it as a plain .docx.")
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise Unreadable(f"It is larger than {MAX_BYTES >> 20} MB once unzipped.")
    document, content = docx.Document(io.BytesIO(raw)), Content()
    levels = {style.style_id: _level_of(style) for style in document.styles}
    for block in _within(document.element.body, PARAGRAPH, TABLE):
        if block.tag == TABLE:
            if rows := list(filter(any, _rows_of(block))):
                content.add_table(rows[0], enumerate(rows[1:], 1))
        elif (level := levels.get(block.style)) is not None:
            content.add_heading(level, _text_of(block))
        elif text := _text_of(block).strip():
            is_item = block.xpath("w:pPr/w:numPr") or "List" in (block.style or "")
            content.add(f"- {text}" if is_item else text)
    if not content.blocks and not content.heading and document.inline_shapes:
        raise Unreadable("It is scanned: it has pictures, and no text. Run it through OCR first.")
    return content


def _level_of(style: Any) -> int | None:
    """Built-in styles have these names in every language."""
    for candidate in filter(None, (style, getattr(style, "base_style", None))):
        if found := re.fullmatch(r"heading (\d)|title", (candidate.name or "").lower()):
            return int(found[1] or 0)
    return None


def _within(element: Any, *wanted: str) -> Iterator[Any]:
    """Also inside content controls, which python-docx passes over."""
    for child in element:
        yield from [child] if child.tag in wanted else _within(child, *wanted)


def _rows_of(table: Any) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each, since a chunk may begin at any."""
    above: list[str] = []
    for row in _within(table, ROW):
        texts: list[str] = []
        for cell in _within(row, CELL):
            goes_on = cell.vMerge == "continue" and len(texts) < len(above)
            texts += [above[len(texts)] if goes_on else _text_of(cell).strip(), *[""] * min(cell.grid_span - 1, 64)]
        yield (above := texts)


def _text_of(element: Any) -> str:
    """With tracked changes accepted."""
    if element.tag == TEXT:
        return element.text or ""
    text = "".join(_text_of(child) for child in element if child.tag not in HIDDEN) + MARKS.get(element.tag, "")
    if element.tag == RUN and text.strip() and (style := element.rPr) is not None:
        struck = any(strike is not None and strike.val for strike in (style.strike, style.dstrike))
        return f"~~{text}~~" if struck else f"^{text}" if style.superscript else text
    return text
