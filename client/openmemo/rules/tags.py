"""Tags, each written `dimension:value`."""

import unicodedata
from collections.abc import Collection, Iterable

RESTRICTING = ("project", "agent", "prod", "proj", "init")
TRIGGERING = ("skill", "domain", "situation", "person")
ACCESS = ("audience", "editors")
DIMENSIONS = RESTRICTING + TRIGGERING + ACCESS
NAMING_AGENTS = ("agent", *ACCESS)


def fold(value: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", value.strip()).casefold())


def to_mapping(tags: Iterable[str]) -> dict[str, list[str]]:
    mapping: dict[str, list[str]] = {}
    for tag in sorted(tags):
        name, _, value = tag.partition(":")
        mapping.setdefault(name, []).append(value)
    return mapping


def within(tags: Iterable[str], *dimensions: str) -> set[str]:
    return {tag for tag in tags if tag.partition(":")[0] in dimensions}


def values(tags: Iterable[str], dimension: str) -> list[str]:
    return sorted(tag.partition(":")[2] for tag in within(tags, dimension))


def admits(carried: Collection[str], context: Collection[str]) -> bool:
    """Whether the context has a value of each restricting dimension that a rule carries."""
    wanted = (within(carried, dimension) for dimension in RESTRICTING)
    return all(not options or options.intersection(context) for options in wanted)
