"""Texts as lines, so that a rule is known in a file whatever its bullets, indentation and line endings."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

MARKER = re.compile(r"^\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)*")


def plain_line(line: str) -> str:
    return " ".join(unicodedata.normalize("NFC", MARKER.sub("", line)).split())


def lines_of(text: str) -> list[str]:
    return list(filter(None, map(plain_line, text.splitlines())))


def fingerprint(lines: Sequence[str]) -> str:
    """Enough to recognise these lines, and tells nothing to someone who does not have them."""
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:16]
