"""How two rules' scopes relate. Exact tags only, and no database."""

import re
from collections.abc import Collection
from typing import Protocol

from governance import tags
from governance.models import Visibility
from openmemo.rules import globs


class Scoped(Protocol):
    @property
    def tags(self) -> Collection[str]: ...
    @property
    def paths(self) -> Collection[str]: ...
    @property
    def visibility(self) -> str: ...


def overlap(a: Scoped, b: Scoped) -> bool:
    """Whether the two can reach one agent together."""
    pairs = ((tags.within(a.tags, name), tags.within(b.tags, name)) for name in tags.RESTRICTING)
    return all(in_a & in_b for in_a, in_b in pairs if in_a and in_b)


def covers(new: Scoped, old: Scoped) -> bool:
    """Whether `new` reaches every agent, in every context, that `old` does."""
    return (
        restricts_no_more(new, old)
        and includes(triggers_of(new), triggers_of(old))
        and includes(audience_of(new), audience_of(old))
    )


def restricts_no_more(a: Scoped, b: Scoped) -> bool:
    """Whether the restricting tags of `a` admit every context that those of `b` do."""
    return all(includes(tags.within(a.tags, name), tags.within(b.tags, name)) for name in tags.RESTRICTING)


def is_narrower(new: Scoped, old: Scoped) -> bool:
    """Whether `new` can be an exception to `old`: it leaves `old` some project, agent or file to hold for."""
    limits = [(tags.within(old.tags, name), tags.within(new.tags, name)) for name in tags.RESTRICTING]
    limits.append((audience_of(old), audience_of(new)))
    if not all(includes(wider, narrower) for wider, narrower in limits):
        return False
    by_path = bool(new.paths) and (not old.paths or not all(_takes_in(new.paths, glob) for glob in old.paths))
    return by_path or any(wider != narrower for wider, narrower in limits)


def _takes_in(paths: Collection[str], glob: str) -> bool:
    """Whether the paths match a file of which nothing is known but that it matches the glob."""
    files = (re.sub(r"[*?]", "_", re.sub(r"\*\*|(?<=/)$", "_/_", choice)) for choice in globs.expand(glob))
    return glob in paths or all(globs.matches(paths, globs.spellings([file.lstrip("/")])) for file in files)


def includes(wider: set[str], narrower: set[str]) -> bool:
    """An empty set stands for everything."""
    return not wider or (bool(narrower) and narrower <= wider)


def triggers_of(rule: Scoped) -> set[str]:
    return tags.within(rule.tags, *tags.TRIGGERING) | {f"path:{glob}" for glob in rule.paths}


def audience_of(rule: Scoped) -> set[str]:
    return tags.within(rule.tags, "audience") if rule.visibility == Visibility.RESTRICTED else set()


def describe(rule: Scoped) -> str:
    """Whom a rule binds, and when, in words."""
    named = [set(tags.values(rule.tags, "agent")), set(tags.values(audience_of(rule), "audience"))]
    agents = set.intersection(*filter(None, named)) if any(named) else None
    among = ", if among ".join(" and ".join(sorted(names)) for names in named)  # The audience may be a group.
    words = ["every agent" if agents is None else " and ".join(sorted(agents)) or among]
    for dimension in tags.RESTRICTING:
        if dimension != "agent" and (values := tags.values(rule.tags, dimension)):
            words.append(f"in {dimension} {' or '.join(values)}")
    triggers = sorted(trigger.replace(":", " ", 1) for trigger in triggers_of(rule))
    return " ".join(words) + (f", on {' or '.join(triggers)}" if triggers else ", always")
