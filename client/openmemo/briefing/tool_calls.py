"""What a tool call is about: its command and paths, and not the text that it writes."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

WRITTEN = re.compile(r"contents?|(new|old)_?(string|str|text|source)|file_?text|body|todos", re.I)
PATHS = re.compile(r"(\w+_?)?(paths?|files?|filename|dir|directory)|cwd", re.I)
PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
PATCH = re.compile(r"^\*\*\* Begin Patch$.*?^\*\*\* End Patch$", re.M | re.S)
OURS = re.compile(r"mcp__openmemo__\w+|memory_\w+")
WORD = re.compile(r"[\w.@/\\:-]+")
MOST_PATHS, MOST_WORDS = 1000, 300


def is_ours(tool: str) -> bool:
    """Fetching rules, or flagging one, must never be denied."""
    return bool(OURS.fullmatch(tool))


def describe(tool: str, arguments: Any, folder: Path, root: Path) -> tuple[str, list[str]]:
    """A text and paths. Both are relative to the project, so that the name of a folder above it triggers nothing."""
    texts, paths = [tool.replace("_", " ")], []
    for name, value in strings("", arguments):
        paths += [relative(path.strip(), folder, root) for path in PATCHED.findall(value)]
        value = PATCH.sub("", value)
        if PATHS.fullmatch(name):
            paths.append(relative(value, folder, root))
        else:
            words = WORD.findall(value)[:MOST_WORDS] if name in ("command", "cmd") else []
            paths += existing(words, folder, root)
            texts.append(value.replace(f"{root}{os.sep}", "") if root.parent != root else value)
    if folder != root and not paths:
        paths.append(relative(".", folder, root) + "/")
    return "\n".join(texts), [path for path in paths if path not in (".", "./")][:MOST_PATHS]


def existing(words: list[str], folder: Path, root: Path) -> Iterator[str]:
    """Nothing but the disk says that `gen` in `rm -rf gen` is a path."""
    for word in dict.fromkeys(words):
        if os.path.lexists(path := folder / word) and path.parent != path:
            yield relative(word, folder, root) + ("/" if os.path.isdir(path) else "")  # noqa: PTH112


def strings(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value.strip():
        yield name, value
    elif isinstance(value, list):
        for item in value:
            yield from strings(name, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not WRITTEN.fullmatch(key):
                yield from strings(key, item)


def relative(path: str, folder: Path, root: Path) -> str:
    whole = Path(os.path.normpath(folder / path))
    return (whole.relative_to(root) if whole.is_relative_to(root) else whole).as_posix()
