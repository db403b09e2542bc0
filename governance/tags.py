"""Tags. Each is stored as `dimension:value`, trimmed and case-folded."""

from collections.abc import Collection, Iterable, Mapping

from governance.errors import Invalid
from governance.text import clean_name, printable
from openmemo.rules.tags import (
    ACCESS,
    DIMENSIONS,
    NAMING_AGENTS,
    RESTRICTING,
    TRIGGERING,
    fold,
    to_mapping,
    values,
    within,
)

__all__ = ["ACCESS", "DIMENSIONS", "NAMING_AGENTS", "RESTRICTING", "TRIGGERING", "to_mapping", "values", "within"]

MAX_VALUES = 100

NO_TRIGGER = "trigger:"
PATH_TRIGGER = "trigger:path"

Tags = tuple[str, ...]


def make(dimension: str, value: str, field: str = "tags") -> str:
    name = fold(dimension)
    if name not in DIMENSIONS:
        raise Invalid(**{field: f"Unknown dimension '{printable(dimension)}'. Use: {', '.join(DIMENSIONS)}."})
    return f"{name}:{fold(clean_name(field, value))}"


def parse(written: Iterable[str], field: str = "tags") -> Tags:
    found = set()
    for tag in written:
        dimension, colon, value = tag.partition(":")
        if not colon:
            raise Invalid(**{field: f"Write '{printable(tag)}' as dimension:value, such as skill:deploy."})
        found.add(make(dimension, value, field))
        if len(found) > MAX_VALUES:
            raise Invalid(**{field: f"May have at most {MAX_VALUES} values."})
    return tuple(sorted(found))


def from_mapping(given: Mapping[str, Iterable[str]], field: str = "tags") -> Tags:
    for name in given:
        make(name, "any", field)
    return parse((f"{name}:{value}" for name, values in given.items() for value in values), field)


def unrestricted(dimension: str) -> str:
    return f"{dimension}:"


def scope_keys(tags: Collection[str], *, has_paths: bool = False) -> list[str]:
    """The tags that decide where an entry applies, with a marker for each absence, so an index finds both."""
    keys = within(tags, *TRIGGERING) | ({PATH_TRIGGER} if has_paths else set()) or {NO_TRIGGER}
    for dimension in RESTRICTING:
        keys |= within(tags, dimension) or {unrestricted(dimension)}
    return sorted(keys)
