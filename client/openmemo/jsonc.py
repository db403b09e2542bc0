"""Setting one value in a JSON file that may have comments, leaving every other character as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any

STRING = r'"(?:[^"\\]|\\.)*"'
COMMENTS = re.compile(rf"{STRING}|(//[^\r\n]*|/\*.*?\*/)", re.S)
TRAILING_COMMAS = re.compile(rf"{STRING}|(,)(?=\s*[}}\]])", re.S)
BETWEEN = re.compile(r"[\s,:]*")
DECODER = json.JSONDecoder()


def plain(text: str) -> str:
    """Strict JSON with the same offsets."""
    for pattern in (COMMENTS, TRAILING_COMMAS):
        text = pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)
    return text


def value_at(text: str, path: Sequence[str]) -> Any:
    """Return the value at a path, or None. Raises ValueError for bad JSON, or if something on the way is no object."""
    value = json.loads(plain(text).rstrip() or "{}")
    for depth, key in enumerate(path):
        if not isinstance(value, dict):
            raise ValueError(f"{'.'.join(path[:depth]) or 'the whole'} is not an object")
        if (value := value.get(key)) is None:
            break
    return value


def with_value(text: str, path: Sequence[str], value: Any) -> str:
    if value_at(text, path) == value:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    if not plain(text).strip():
        text += (newline if text.strip() else "") + "{}" + newline
    strict = plain(text)
    step = found[1] if (found := re.match(r'\s*{\s*\n([ \t]+)"', strict)) else "  "
    start = strict.index("{")
    for depth, key in enumerate(path, 1):
        spans, end = members(strict, start)
        if key in spans and depth < len(path) and strict[spans[key][0]] == "{":
            start = spans[key][0]
            continue
        for inner in reversed(path[depth:]):
            value = {inner: value}
        written = json.dumps(value, indent=step, ensure_ascii=False).replace("\n", newline + step * depth)
        if key in spans:
            return text[: spans[key][0]] + written + text[spans[key][1] :]
        # After any comment that follows the last member, which is about that member.
        last = max((stop for _, stop in spans.values()), default=start + 1)
        gap = text[last:end].rstrip()
        comma = "," if spans and "," not in COMMENTS.sub("", gap) else ""
        member = f"{newline}{step * depth}{json.dumps(key)}: {written}{newline}{step * (depth - 1)}"
        return text[:last] + comma + gap + member + text[end:]
    raise ValueError("The path is empty.")


def members(strict: str, start: int) -> tuple[dict[str, tuple[int, int]], int]:
    """Where each value of the object at `start` is, and where its closing brace is."""
    spans, place = {}, after_separators(strict, start + 1)
    while strict[place] != "}":
        key, place = DECODER.raw_decode(strict, place)
        begin = after_separators(strict, place)
        spans[key] = (begin, DECODER.raw_decode(strict, begin)[1])
        place = after_separators(strict, spans[key][1])
    return spans, place


def after_separators(strict: str, place: int) -> int:
    return found.end() if (found := BETWEEN.match(strict, place)) else place
