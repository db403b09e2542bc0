"""Checks and canonical forms for text that comes from outside."""

import json
import math
import re
import unicodedata
from typing import Any

from governance.errors import Invalid

MAX_DEPTH = 20
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
LINE_BREAKING = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def storage_problem(value: Any, depth: int = 0) -> str | None:
    """Why PostgreSQL could not hold this JSON value, if it could not."""
    if isinstance(value, str):
        return "Contains a NUL character or half of a surrogate pair." if UNSTORABLE.search(value) else None
    if isinstance(value, float):
        return None if math.isfinite(value) else "Contains a number that is not finite."
    if not isinstance(value, dict | list | tuple):
        return None
    if depth >= MAX_DEPTH:
        return f"May be nested at most {MAX_DEPTH} deep."
    inner = [*value, *value.values()] if isinstance(value, dict) else value
    return next(filter(None, (storage_problem(item, depth + 1) for item in inner)), None)


def whole_number(text: str) -> int | None:
    """The number in a form's hidden field. None for anything else, such as more digits than `int` takes."""
    return int(text) if text.isdecimal() and len(text) < 10 else None


def nfc(text: str) -> str:
    """The one Unicode form in which texts are matched."""
    return unicodedata.normalize("NFC", text)


def clean_name(field: str, value: str, limit: int = 200) -> str:
    name = nfc(value.strip())
    if not name:
        raise Invalid(**{field: "May not be blank."})
    if len(name) > limit:
        raise Invalid(**{field: f"May have at most {limit} characters."})
    if LINE_BREAKING.search(name):
        raise Invalid(**{field: "May not contain line breaks or control characters."})
    return name


def normalised(text: str) -> str:
    """The form in which two texts count as the same. Case stays, since it matters in code."""
    return " ".join(nfc(text).split())


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)


def printable(value: str) -> str:
    """A caller's own words, made short and safe enough to quote back in an error."""
    return LINE_BREAKING.sub("?", value[:80])
