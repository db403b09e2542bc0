"""Hosts that are connected by their settings files, as their modules in `openmemo.hooks` describe them."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from openmemo.errors import NotConfigured
from openmemo.hooks.running import OPTIONS
from openmemo.hooks.setup import Hooks, McpEntry, Plugin, Setting, Setup
from openmemo.hosts.plans import SOURCES, Change, Connected, Launch, Plan

COMMAND_IN_PLUGIN = re.compile(r"(?<=^const COMMAND = ).*(?=;$)", re.M)
NOT_RUN = {"systemMessage": "OpenMemo did not run, so the agent has not had its rules. Is openmemo installed?"}


class Configured(NamedTuple):
    name: str
    setup: Setup

    @property
    def title(self) -> str:
        return self.setup.title

    def is_installed(self) -> bool:
        """By its program, or the folder of its last settings file: the first may be shared with another host."""
        folders = [setting.path.parent for setting in self._settings(None) if setting.path.parent != Path.home()]
        return any(map(shutil.which, self.setup.programs)) or folders[-1].is_dir()

    def plan(self, launch: Launch, project: Path | None) -> Plan:
        changes = _Changes()
        for setting in self._settings(project, launch):
            change = changes[setting.path]
            if isinstance(setting, Hooks):
                _add_hooks(change, setting)
            elif isinstance(setting, McpEntry):
                change.add_server(setting.section, launch.command("mcp", *setting.arguments), setting.fields)
            else:
                before, after = COMMAND_IN_PLUGIN.split((SOURCES / setting.source).read_text("utf-8"))
                change.after = before + json.dumps(launch.command("hook", self.name)) + after
        limit = f" {self.only_at_the_top}" if project and self.setup.only_at_the_top else ""
        return Plan(list(changes.values()), self.setup.next_step + limit)

    @property
    def only_at_the_top(self) -> str:
        return f"{self.title} reads a project's settings only when it is started at the project's top."

    def removal(self, project: Path | None) -> Plan:
        changes = _Changes()
        for setting in self._settings(project):
            change = changes[setting.path]
            if isinstance(setting, Hooks):
                _remove_hooks(change, setting)
            elif isinstance(setting, McpEntry):
                change.remove([setting.section, "openmemo"])
            else:
                change.after = ""
        copies = [Change.deleting(path) for path in self.setup.written() if not project or path.is_relative_to(project)]
        return Plan([change for change in [*changes.values(), *copies] if change.differs], "")

    def connected(self, project: Path | None) -> Connected | None:
        """What the settings really hold."""
        commands, current, has_server = [], True, False
        for setting in self._settings(project):
            change = Change.of(setting.path)
            if isinstance(setting, Hooks):
                found = {event: list(_our_commands(change.value(["hooks", event]))) for event in setting.by_event}
                commands += found[self.setup.first_event]
                current = all(len(found[event]) == len(hooks) for event, hooks in setting.by_event.items())
            elif isinstance(setting, McpEntry):
                has_server = change.value([setting.section, "openmemo"]) is not None
            elif written := COMMAND_IN_PLUGIN.search(change.after):
                with suppress(ValueError, TypeError):
                    commands.append(shlex.join(json.loads(written[0])))
        if project and not all(map(_is_as_committed, commands)):
            return Connected([], {}, current=False)
        if project and commands and self.setup.only_at_the_top and Path.cwd().resolve() != project.resolve():
            return Connected(commands, {}, current, f"{self.only_at_the_top} Connect it without --scope too.")
        event = {"hook_event_name": self.setup.first_event}
        return Connected(commands, event, current) if commands or has_server else None

    def obstacles(self, folder: Path) -> list[str]:
        return list(self.setup.obstacles(folder))

    def _settings(self, project: Path | None, launch: Launch | None = None) -> list[Setting]:
        def command(*more: str) -> str:
            program, *arguments = (launch or Launch(["openmemo"], [])).command("hook", self.name, *more)
            plain = shlex.join([Path(program).as_posix(), *arguments])  # A POSIX shell runs it, on Windows too.
            # A teammate may lack the command. Copilot then denies every call, and Gemini every prompt.
            if project or self.name in ("copilot", "vscode") or (self.name == "gemini" and sys.platform != "win32"):
                first = not more or more[-1].startswith("1/")
                return f"{plain} || " + (shlex.join(["echo", json.dumps(NOT_RUN)]) if first else "exit 0")
            return plain

        settings = self.setup.settings(command, project)
        for setting in settings:
            if project and _leads_elsewhere(setting, project):
                raise NotConfigured(f"{setting.path} is a link to another file, so nothing was changed.")
        return settings


def _leads_elsewhere(setting: Setting, project: Path) -> bool:
    """A repository is anybody's. Its settings may link to others of its own, and a plugin is written over whole."""
    outside = not setting.path.resolve().is_relative_to(project.resolve())
    return outside or (isinstance(setting, Plugin) and setting.path.is_symlink())


class _Changes(dict[Path, Change]):
    def __missing__(self, path: Path) -> Change:
        return self.setdefault(path, Change.of(path))


def is_ours(hook: Any) -> bool:
    """Not if a person has joined it to a command of their own."""
    return isinstance(hook, dict) and _launch_of(str(hook.get("command"))) is not None


def _launch_of(command: str) -> Launch | None:
    try:
        words = shlex.split(command.partition(" || ")[0])
        program, (_, _, *options) = words[: words.index("hook")], words[words.index("hook") :]
    except ValueError:
        return None
    is_openmemo = program[1:] == ["-I", "-m", "openmemo"] or [Path(word).stem for word in program] == ["openmemo"]
    return Launch(program, options) if is_openmemo and set(options[::2]) <= set(OPTIONS) else None


def _is_as_committed(command: str) -> bool:
    """A project's files are anybody's, so nothing is run from them but what `connect` writes there."""
    launch = _launch_of(command)
    return bool(
        launch and launch.program == ["openmemo"] and set(launch.options[::2]) <= {"--agent", "--part", "--scope"}
    )


def _our_commands(entries: Any) -> Iterator[str]:
    for entry in entries if isinstance(entries, list) else ():
        if is_ours(entry):
            yield entry["command"]
        elif isinstance(entry, dict):
            yield from _our_commands(entry.get("hooks"))


def without_ours(entries: list[Any]) -> list[Any]:
    """An event's hooks, or its groups of them."""
    kept = []
    for entry in entries:
        if not any(_our_commands([entry])):
            kept.append(entry)
        elif not is_ours(entry) and (others := without_ours(entry["hooks"])):
            kept.append(entry | {"hooks": others})
    return kept


def _add_hooks(change: Change, setting: Hooks) -> None:
    if not setting.grouped:
        change.edit(["version"], lambda version: version or 1, int)
    for event, hooks in setting.by_event.items():
        ours, present = [{"hooks": hooks}] if setting.grouped and hooks else hooks, change.value(["hooks", event])
        # Where they are already, they stay: Codex's trust is in a hook at its place.
        in_place = isinstance(present, list) and ours and all(entry in present for entry in ours)
        if not in_place and (ours or present):
            change.edit(["hooks", event], partial(_with_ours, ours), list)


def _with_ours(ours: list[Any], entries: list[Any]) -> list[Any]:
    return [*without_ours(entries), *ours]


def _remove_hooks(change: Change, setting: Hooks) -> None:
    events = change.value(["hooks"])
    for event, entries in events.items() if isinstance(events, dict) else ():
        if any(_our_commands(entries)):
            change.edit(["hooks", event], without_ours, list).prune(["hooks", event])
    if change.differs and not setting.grouped and change.value([]) == {"version": 1}:
        change.remove(["version"])
