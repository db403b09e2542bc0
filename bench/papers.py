"""Documents made to order."""

import io
from collections.abc import Sequence

import docx
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DecodedStreamObject, DictionaryObject, NameObject

PICTURE = b"q 100 0 0 100 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q"


def pdf(pages: Sequence[Sequence[str] | None], password: str | None = None) -> bytes:
    """Each page is its lines, or None for a picture."""
    writer = PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for lines in pages:
        shown = b"".join(b"<%s> Tj T* " % line.encode("ascii", "ignore").hex().encode() for line in lines or ())
        page, stream = writer.add_blank_page(595, 842), DecodedStreamObject()
        stream.set_data(PICTURE if lines is None else b"BT /F1 9 Tf 12 TL 40 800 Td " + shown + b"ET")
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(ContentStream(stream, writer))
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-256")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def named(**entries: object) -> DictionaryObject:
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


def word(blocks: Sequence[str | Sequence[Sequence[str]]]) -> bytes:
    """A block is a paragraph, a heading if it begins with #, or a table."""
    document = docx.Document()
    for block in blocks:
        if not isinstance(block, str):
            for row, texts in zip(document.add_table(len(block), len(block[0])).rows, block, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
        elif block.startswith("#"):
            document.add_heading(block.lstrip("# "), block.index(" "))
        else:
            document.add_paragraph(block)
    document.save(saved := io.BytesIO())
    return saved.getvalue()
