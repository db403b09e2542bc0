import io
import logging

from pypdf import PdfReader

from memory.documents.content import Content, Unreadable


def _unwrapped(text: str) -> str:
    """A line that reaches the margin goes on in the next."""
    lines = text.split("\n")
    margin = max(60, 0.75 * max(map(len, lines)))
    return "".join(line.rstrip() + (" " if len(line) >= margin else "\n") for line in lines)


def read_pdf(raw: bytes) -> Content:
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    if b"%PDF-" not in raw[:1024]:
        raise Unreadable("It is not a PDF, whatever its name says.")
    reader = PdfReader(io.BytesIO(raw))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("It is encrypted with a password. Save a copy without one.")
    content, pictures = Content(pages=len(reader.pages)), []
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text()
        for paragraph in text.split("\n\n"):
            content.add(_unwrapped(paragraph), number)
        if not text.strip() and len(page.images):
            pictures.append(str(number))
    if pictures and not content.blocks:
        raise Unreadable("It is scanned: its pages are pictures, with no text. Run it through OCR first.")
    if pictures:
        named = ", ".join(pictures[:20]) + ("…" if len(pictures) > 20 else "")
        content.warnings.append(f"These pages are pictures with no text, and were left out: {named}.")
    return content
