"""Where the hosts' tools keep a command, a path or a patch among their arguments."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

WRITTEN = re.compile(r"contents?|(new|old)_?(string|str|text|source)|file_?text|body|todos", re.I)
PATHS = re.compile(r"(\w+_?)?(paths?|files?|filename|dir|directory)|cwd", re.I)
COMMANDS = ("command", "cmd", "commands")
WORKING_FOLDERS = ("cwd", "workdir", "dir_path", "directory", "working_directory")
PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
PATCH = re.compile(r"^\*\*\* Begin Patch$.*?^\*\*\* End Patch$", re.M | re.S)
OURS = re.compile(r"(mcp_+)?openmemo[_-]+(memory|code)_\w+|(MCP:)?memory_\w+")


def is_ours(tool: str) -> bool:
    """Fetching rules, or flagging one, must never be denied."""
    return bool(OURS.fullmatch(tool))


def strings(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Every text with its argument's name, but for what the tool would write."""
    if isinstance(value, str) and value.strip():
        yield name, value
    elif name in ("command", "cmd") and isinstance(value, list) and all(isinstance(word, str) for word in value):
        yield name, shlex.join(value)
    elif isinstance(value, list):
        for item in value:
            yield from strings(name, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not WRITTEN.fullmatch(str(key)):
                yield from strings(str(key), item)
