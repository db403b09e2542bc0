import codecs
import re
from contextlib import suppress

BOMS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def text_of(raw: bytes, *declared: str) -> str | None:
    """A file as editors save it. None if it is not text."""
    marked = [encoding for mark, encoding in BOMS.items() if raw.startswith(mark)]
    for encoding in [*marked, *declared, "utf-8", "cp1252", "latin-1"]:
        with suppress(UnicodeError, LookupError):
            text = raw.decode(encoding)
            break
    if encoding in ("cp1252", "latin-1") and encoding not in declared:
        mended = raw.decode("utf-8", "replace")
        if 2 * mended.count("\ufffd") <= len(NOT_ASCII.findall(mended)):  # UTF-8, with a damaged byte or two.
            text = mended
    return None if re.search("[\0\ud800-\udfff]", text) else text
