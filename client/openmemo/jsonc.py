"""Setting or removing one value in a JSON file that may have comments, leaving every other character as it is."""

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
    if (old := value_at(text, path)) == value:
        return text
    if isinstance(old, list) and isinstance(value, list) and old:
        kept = [item for item in old if item in value]
        if value[: len(kept)] == kept:
            return _with_items(text, path, [i for i, item in enumerate(old) if item not in value], value[len(kept) :])
    newline = "\r\n" if "\r\n" in text else "\n"
    if not plain(text).strip():
        text += (newline if text.strip() else "") + "{}" + newline
    strict = plain(text)
    step = _step_of(strict)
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
        return _appended(text, start, spans, end, f"{json.dumps(key)}: {written}", newline + step * depth, step)
    raise ValueError("The path is empty.")


def _with_items(text: str, path: Sequence[str], removed: list[int], added: list[Any]) -> str:
    for index in reversed(removed):
        text = without(text, [*path, str(index)])
    step = _step_of(plain(text))
    indent = ("\r\n" if "\r\n" in text else "\n") + step * (len(path) + 1)
    for item in added:
        start = _start_of(strict := plain(text), path)
        written = json.dumps(item, indent=step, ensure_ascii=False).replace("\n", indent)
        text = _appended(text, start, *members(strict, start), written, indent, step)
    return text


def _appended(
    text: str, start: int, spans: dict[str, tuple[int, int]], end: int, member: str, indent: str, step: str
) -> str:
    """After any comment that follows the last member, which is about that member."""
    last = max((stop for _, stop in spans.values()), default=start + 1)
    gap = text[last:end].rstrip()
    comma = "," if spans and "," not in COMMENTS.sub("", gap) else ""
    return text[:last] + comma + gap + indent + member + indent.removesuffix(step) + text[end:]


def _step_of(strict: str) -> str:
    return found[1] if (found := re.match(r'\s*{\s*\n([ \t]+)"', strict)) else "  "


def _start_of(strict: str, path: Sequence[str]) -> int:
    start = strict.index("{")
    for key in path:
        start = members(strict, start)[0][key][0]
    return start


def comments_in(text: str) -> list[str]:
    return list(filter(None, COMMENTS.findall(text)))


def without(text: str, path: Sequence[str]) -> str:
    """Remove a member that is there, with its line and one comma. Comments beside it stay."""
    start = _start_of(strict := plain(text), path[:-1])
    spans, _ = members(strict, start)
    uncommented = COMMENTS.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)
    stop = spans[path[-1]][1]
    previous = max((end for _, end in spans.values() if end < stop), default=start + 1)
    begin = after_separators(strict, previous)
    if text[stop:].lstrip(" ,")[0] in "\r\n":  # Otherwise the rest of its line could end up in a comment.
        begin = len(text[:begin].rstrip())
    if following := re.match(r"\s*,", uncommented[stop:]):
        return text[:begin] + text[stop : stop + following.end() - 1].strip(" ") + text[stop + following.end() :]
    comma = uncommented.find(",", previous, begin)
    return (text[:begin] if comma < 0 else text[:comma] + text[comma + 1 : begin]) + text[stop:]


def members(strict: str, start: int) -> tuple[dict[str, tuple[int, int]], int]:
    """Where each value of the object or list at `start` is, and where that closes. A list's keys are "0" and on."""
    spans: dict[str, tuple[int, int]] = {}
    place = after_separators(strict, start + 1)
    while strict[place] not in "}]":
        key, place = DECODER.raw_decode(strict, place) if strict[start] == "{" else (str(len(spans)), place)
        begin = after_separators(strict, place)
        spans[key] = (begin, DECODER.raw_decode(strict, begin)[1])
        place = after_separators(strict, spans[key][1])
    return spans, place


def after_separators(strict: str, place: int) -> int:
    return found.end() if (found := BETWEEN.match(strict, place)) else place
