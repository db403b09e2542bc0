"""Tags as people and models write them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from openmemo.errors import invalid

FORMS = 'Write them as {"skill": ["deploy"]}, or as skill:deploy.'


def tag_map(given: Any) -> dict[str, list[str]]:
    """From a mapping, a list of `dimension:value`, or the text of either."""
    if isinstance(given, str):
        try:
            given = json.loads(given) if given.lstrip().startswith(("{", "[")) else given.split(",")
        except ValueError:
            raise invalid("tags", f"This is not valid JSON. {FORMS}") from None
    if given and not isinstance(given, Iterable):
        raise invalid("tags", FORMS)
    found: dict[str, list[str]] = {}
    for name, values in given.items() if isinstance(given, Mapping) else map(split, filter(None, given or ())):
        values = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if not all(isinstance(text, str) for text in (name, *values)):
            raise invalid("tags", f"Values must be text. {FORMS}")
        found.setdefault(name.strip().lower(), []).extend(values)
    return found


def split(tag: object) -> tuple[str, str]:
    if not (isinstance(tag, str) and ":" in tag):
        raise invalid("tags", f"'{str(tag)[:80]}' has no dimension. {FORMS}")
    name, _, value = tag.partition(":")
    return name, value.strip()


def tag_list(given: Any) -> list[str]:
    return [f"{name}:{value}" for name, values in tag_map(given).items() for value in values]
