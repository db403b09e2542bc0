"""Reading, setting and removing one value in a TOML text, as `jsonc` does in JSON. Comments and order stay."""

from collections.abc import Sequence
from typing import Any

import tomlkit


def value_at(text: str, path: Sequence[str]) -> Any:
    value: Any = tomlkit.loads(text).unwrap()
    for depth, key in enumerate(path):
        if not isinstance(value, dict):
            raise ValueError(f"{'.'.join(path[:depth])} is not a table")
        if (value := value.get(key)) is None:
            break
    return value


def with_value(text: str, path: Sequence[str], value: Any) -> str:
    if value_at(text, path) == value:
        return text
    table: Any = (document := tomlkit.loads(text))
    for key in path[:-1]:
        table = table.setdefault(key, tomlkit.table(is_super_table=True))
    table[path[-1]] = value
    written = tomlkit.dumps(document)
    return written.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else written


def without(text: str, path: Sequence[str]) -> str:
    table: Any = (document := tomlkit.loads(text))
    for key in path[:-1]:
        table = table[key]
    del table[path[-1]]
    written = tomlkit.dumps(document)
    return written.rstrip("\r\n") + text[len(text.rstrip("\r\n")) :] if written.strip() else ""
