"""The guards that a call meets."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from openmemo.guards import patterns
from openmemo.guards.calls import Call
from openmemo.guards.form import ACTIONS, Guard, kind_of
from openmemo.rules import globs, overrides, tags
from openmemo.shell.options import file_name, program_of
from openmemo.shell.output import SOME_FILE
from openmemo.tool_arguments import is_ours

MOST_MATCHES = 100


class Guarded(overrides.Overriding, Protocol):
    @property
    def guards(self) -> Any: ...


R = TypeVar("R", bound=Guarded)


class Site(NamedTuple):
    """A repository that a call works in, and the tags that hold there."""

    root: str
    tags: Collection[str]
    is_home: bool = True  # The agent's own. Another's guards see only the commands that run inside it.


class Match(Generic[R]):
    def __init__(self, rule: R, guard: Guard, *, unread: bool = False) -> None:
        self.rule, self.guard = rule, guard
        self.unread = unread  # The command could not be parsed, and only mentions what is guarded.
        self.action = "ask" if unread and guard["action"] == "deny" else guard["action"]


def matches(rules: Iterable[R], call: Call, sites: Iterable[Site]) -> list[Match[R]]:
    """Return the strongest match of each rule, the strongest first."""
    found: list[Match[R]] = []
    rules = list(rules)
    for site in sites:
        exceptions, everywhere = overrides.exceptions_in(rules, site.tags), _View(call, site)
        for rule in rules:
            lifting = [e for e in exceptions.get(str(rule.id), ()) if overrides.holds_throughout(e, rule, site.tags)]
            if not rule.guards or not all(exception.paths for exception in lifting):
                continue
            only, but = rule.paths if rule.overrides else (), [exception.paths for exception in lifting]
            view = _View(call, site, only, but) if only or but else everywhere
            met = [match for guard in rule.guards if (match := view.match(rule, guard))]
            found += met if met and tags.admits(rule.tags, site.tags) else []
    strongest: dict[object, Match[R]] = {}
    for match in sorted(found, key=lambda match: ACTIONS.index(match.action)):
        strongest.setdefault(match.rule.id, match)
    return list(strongest.values())[:MOST_MATCHES]


class _View:
    """A call as one repository sees it. For an exception's sake, `only` the part in some files, or all `but` that."""

    def __init__(self, call: Call, site: Site, only: Sequence[str] = (), but: Sequence[Sequence[str]] = ()) -> None:
        self.call, self.site, self.only, self.but = call, site, only, but

    def sees(self, path: str) -> bool:
        if not (self.only or self.but):
            return True
        names = [globs.folded(path.removeprefix(top)) for top in self.tops if path.startswith(top)]
        is_excepted = any(globs.matches(paths, names) for paths in self.but)
        return not is_excepted and (not self.only or globs.matches(self.only, names))

    def sees_folder(self, folder: str) -> bool:
        return self.sees(f"{folder}/{SOME_FILE}")

    @cached_property
    def tops(self) -> set[str]:
        return {f"{root}/" for root in (self.site.root, self.call.disk.real(self.site.root))}

    def match(self, rule: R, guard: Guard) -> Match[R] | None:
        kind = kind_of(guard) if guard.get("action") in ACTIONS else ""
        if kind == "tool":
            return Match(rule, guard) if self.is_tool(guard[kind]) else None
        if kind == "path":
            return Match(rule, guard) if self.changes(guard[kind]) else None
        if kind == "command" and self.call.scripts:
            with suppress(ValueError):  # A pattern of a later server's.
                pattern = patterns.parsed(guard[kind])
                if any(patterns.matches(pattern, command) for command in self.commands):
                    return Match(rule, guard)
                if any(patterns.fits(program, name) for program in pattern.program for name in self.mentioned):
                    return Match(rule, guard, unread=True)
        return None

    def is_tool(self, pattern: str) -> bool:
        """Our own tools are the way to the rules and to an exception, so only a guard that names them stops them."""
        tool = self.call.tool
        is_spared = is_ours(tool) and not any(word in pattern for word in ("memory_", "code_"))
        if is_spared or not (self.site.is_home and patterns.fits(pattern.lower(), tool.lower())):
            return False
        return any(map(self.sees, [path for path, _ in self.call.changes] or [f"{self.call.folder}/{SOME_FILE}"]))

    @cached_property
    def commands(self) -> list[patterns.Invocation]:
        ours = [
            tuple(command.words)
            for command in self.call.commands
            if command.words and command.sure
            if self.site.is_home or any(self.relative(self.call.absolute(f"{at}/x")) for at in command.folders)
            if not (self.only or self.but) or self.sees_folder(self.call.absolute(command.folders[-1]))
        ]
        return list(map(patterns.invocation, dict.fromkeys(ours)))

    @cached_property
    def mentioned(self) -> set[str]:
        words = {word for text in self.call.unread if self.site.is_home for word in re.findall(r"[\w.+-]+", text)}
        return {name for word in words for name in (file_name(word), program_of(word))}

    def changes(self, glob: str) -> bool:
        if not self.call.changes:
            return False
        is_outside = glob.startswith(("~/", "/")) and self.site.is_home
        anchored = glob.replace("~", self.call.disk.home, glob.startswith("~/"))
        return _reaches(glob, *self.inside) or (is_outside and _reaches(anchored, *self.anywhere))

    @cached_property
    def anywhere(self) -> tuple[list[str], list[str]]:
        """The changed files, and the folders that go with all that they hold."""
        folders = [path for path, whole in self.call.changes if whole]
        below = [path for folder in folders for path, _ in self.call.disk.below(folder)]
        files = [*(path for path, _ in self.call.changes), *(f"{folder}/{SOME_FILE}" for folder in folders), *below]
        files, folders = list(filter(self.sees, files)), list(filter(self.sees_folder, folders))
        return [globs.folded(path[1:]) for path in files], [globs.folded(path[1:]) for path in folders]

    @cached_property
    def inside(self) -> tuple[list[str], list[str]]:
        tops = {globs.folded(top[1:]) for top in self.tops}
        files, folders = self.anywhere
        held = [path.removeprefix(top) for top in tops for path in files if path.startswith(top)]
        return held, [f"{path}/".removeprefix(top) for top in tops for path in folders if f"{path}/".startswith(top)]

    def relative(self, path: str) -> str:
        return path.removeprefix(top) if path.startswith(top := f"{self.site.root}/") else ""


def _reaches(glob: str, files: list[str], folders: list[str]) -> bool:
    """A folder that goes takes with it what a glob names inside it, even where the disk is not at hand."""
    starts = [globs.folded(choice).lstrip("/") for choice in globs.expand(glob)] if folders else []
    inside = any(start.startswith(folder.removesuffix("/") + "/") for start in starts for folder in folders)
    return inside or "" in folders or globs.matches([glob], files)
