"""When a rule applies. Exact tags only."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from openmemo.rules import globs, tags


class Triggered(Protocol):
    @property
    def tags(self) -> Collection[str]: ...
    @property
    def paths(self) -> Collection[str]: ...


@dataclass(frozen=True)
class Situation:
    """The tags of a context, and its files as `globs.spellings` gives them."""

    tags: frozenset[str]
    files: frozenset[str] = frozenset()


def applies(rule: Triggered, situation: Situation) -> bool:
    if not tags.admits(rule.tags, situation.tags):
        return False
    triggers = tags.within(rule.tags, *tags.TRIGGERING)
    if not triggers and not rule.paths:
        return True
    return bool(triggers & situation.tags) or globs.matches(rule.paths, situation.files)
