"""Exceptions: where a narrower rule takes the place of the general rules that it overrides."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from openmemo.rules import tags

# A note on a line of its own, as an export has it.
NOTE = r"(?m)^[ \t]*\[Except(?:ion: .* the general rule| .*, where another rule holds)\.\]$"


class Overriding(Protocol):
    """The client's `Rule`, or the server's `Cell`."""

    @property
    def id(self) -> Any: ...
    @property
    def tags(self) -> Any: ...
    @property
    def paths(self) -> Any: ...
    @property
    def overrides(self) -> Any: ...


R = TypeVar("R", bound=Overriding)


def exceptions_in(rules: Iterable[R], stated: Collection[str]) -> dict[str, list[R]]:
    """Return the exceptions that can hold under these tags, by the id of the rule that they override."""
    found = defaultdict(list)
    for rule in (rule for rule in rules if rule.overrides and tags.admits(rule.tags, stated)):
        for general in rule.overrides:
            found[general].append(rule)
    return dict(found)


def holds_throughout(exception: Overriding, general: Overriding, stated: Collection[str]) -> bool:
    """Whether it is for every project, and so on, that the tags name and the general rule reaches."""
    for dimension in tags.RESTRICTING:
        own, named = tags.within(exception.tags, dimension), tags.within(stated, dimension)
        if own and named & (tags.within(general.tags, dimension) or named) - own:
            return False
    return True


def standing(rules: Sequence[R], stated: Collection[str]) -> Iterator[tuple[R, str]]:
    """Yield each rule with its note, but for those that no task under these tags would get."""
    exceptions = exceptions_in(rules, stated)
    for rule in rules:
        own = exceptions.get(str(rule.id), [])
        always = (other for other in own if not (other.paths or tags.within(other.tags, *tags.TRIGGERING)))
        if not any(holds_throughout(exception, rule, stated) for exception in always):
            yield rule, note_on(rule, own)


def for_task(rules: Sequence[R], stated: Collection[str], files: Collection[str]) -> Iterator[tuple[R, str]]:
    """Yield the rules that apply to a task, each with its note. One goes if exceptions cover all of the task."""
    from openmemo.rules import globs  # Not at the top, for a hook's sake.
    from openmemo.rules.matching import Situation, applies

    situation = Situation(frozenset(stated), frozenset(globs.spellings(files)))
    exceptions = exceptions_in(rules, stated)

    def is_met(rule: R) -> bool:
        """No tag brings an exception outside its files."""
        is_confined = rule.overrides and rule.paths
        return applies(rule, situation) and (not is_confined or globs.matches(rule.paths, situation.files))

    for rule in filter(is_met, rules):
        own = exceptions.get(str(rule.id), [])
        holding = [other for other in own if is_met(other) and holds_throughout(other, rule, stated)]
        if not (holding and _cover(holding, rule, stated, files)):
            yield rule, note_on(rule, own)


def _cover(exceptions: Sequence[Overriding], rule: Overriding, stated: Collection[str], files: Collection[str]) -> bool:
    from openmemo.rules import globs

    if not all(exception.paths for exception in exceptions):
        return True
    spelled = [globs.spellings([file]) for file in files]
    if rule.paths and not tags.within(rule.tags, *tags.TRIGGERING).intersection(stated):
        spelled = [file for file in spelled if globs.matches(rule.paths, file)]  # It is not about the others.
    return bool(spelled) and all(any(globs.matches(other.paths, file) for other in exceptions) for file in spelled)


def note_on(rule: Overriding, exceptions: Sequence[Overriding] = ()) -> str:
    """Where a rule holds, if it is an exception or has any. It is the same for every task, so a session keeps it."""
    notes = (
        [f"[Exception: {describe_place(rule)}, this takes the place of the general rule.]"] if rule.overrides else []
    )
    if places := sorted({describe_place(exception, rule.tags) for exception in exceptions}):
        notes.append(f"[Except {'; and '.join(places)}, where another rule holds.]")
    return "\n  ".join(notes)


def describe_place(exception: Overriding, known: Collection[str] = ()) -> str:
    """In words, less what the tags that are `known` say already."""
    news = (name for name in tags.RESTRICTING if tags.within(exception.tags, name) != tags.within(known, name))
    named = ((dimension, " or ".join(tags.values(exception.tags, dimension))) for dimension in news)
    words = [f"{'for' if dimension == 'agent' else 'in'} {dimension} {names}" for dimension, names in named if names]
    if audience := tags.values(exception.tags, "audience"):
        words.append(f"for {' and '.join(audience)}")
    if exception.paths:
        words.append(f"on files that match {' or '.join(f'`{glob}`' for glob in exception.paths)}")
    elif triggers := sorted(tags.within(exception.tags, *tags.TRIGGERING)):
        words.append(f"when the task involves {' or '.join(tag.replace(':', ' ', 1) for tag in triggers)}")
    return ", ".join(words) or "everywhere"
