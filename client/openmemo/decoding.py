import codecs
import re

BOMS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
NOT_ASCII = re.compile(r"[^\x00-\x7f]")  # A name of release 0.1.0.
NOT_UTF8 = "It is not UTF-8 text. Save it as UTF-8."


def text_of(raw: bytes, *declared: str) -> str | None:
    """Decode by the byte order mark, or else as `declared`, or else as UTF-8. None if it is no text in that."""
    marked = [encoding for mark, encoding in BOMS.items() if raw.startswith(mark)]
    try:
        text = raw.decode([*marked, *declared, "utf-8"][0])
    except (UnicodeError, LookupError):
        return None
    return None if "\0" in text else text
