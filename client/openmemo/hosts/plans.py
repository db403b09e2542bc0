"""Changes to a host, all worked out before any is made."""

import codecs
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from openmemo import files, jsonc
from openmemo.errors import NotConfigured
from openmemo.hosts import toml_text

MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
SOURCES = Path(__file__).parent.parent / "plugins"
KINDS = {list: "a list", dict: "an object", int: "a number"}
ADDRESS_FIELDS = ("url", "httpUrl", "headers", "type")


class Launch(NamedTuple):
    program: list[str]
    options: list[str]

    def command(self, *arguments: str) -> list[str]:
        return [*self.program, *arguments, *self.options]


class Connected(NamedTuple):
    """What a host's settings hold of ours."""

    commands: list[str]  # Those of the hooks that run first in a session. None, if it has only MCP.
    event: dict[str, str]  # What they are then sent.
    current: bool = True  # Whether it has every hook that `connect` writes today.
    obstacle: str = ""


@dataclass
class Change:
    """A file with nothing left in it is deleted."""

    path: Path
    before: str | None
    after: str
    encoding: str = "utf-8"
    copied: bool = False
    displaced: Any = None  # An entry of the person's own that this replaces.

    @classmethod
    def of(cls, path: Path) -> "Change":
        try:
            raw = path.read_bytes()
            encoding = next((name for mark, name in MARKS.items() if raw.startswith(mark)), "utf-8")
            return cls(path, raw.decode(encoding), raw.decode(encoding), encoding)
        except FileNotFoundError:
            return cls(path, None, "")
        except (OSError, UnicodeDecodeError) as error:
            raise NotConfigured(f"{path} cannot be read, so nothing was changed: {error}") from error

    @classmethod
    def deleting(cls, path: Path) -> "Change":
        return replace(cls.of(path), after="")

    @property
    def differs(self) -> bool:
        return (self.before or "") != self.after

    @contextmanager
    def _format(self) -> Iterator[Any]:
        try:
            yield toml_text if self.path.suffix == ".toml" else jsonc
        except (ValueError, RecursionError) as error:
            raise NotConfigured(f"{self.path} is not valid, so nothing was changed: {error}") from error

    def value(self, keys: Sequence[str]) -> Any:
        with self._format() as format:
            return format.value_at(self.after, keys)

    def edit(self, keys: Sequence[str], change: Callable[[Any], Any], kind: type) -> "Change":
        with self._format() as format:
            if not ((old := self.value(keys)) is None or isinstance(old, kind)):
                raise ValueError(f"{'.'.join(keys)} is not {KINDS[kind]}")
            self.after = format.with_value(self.after, keys, change(old or kind()))
        return self

    def remove(self, keys: Sequence[str]) -> None:
        if self.value(keys) is not None:
            with self._format() as format:
                self.after = format.without(self.after, keys)
            self.prune(keys[:-1])

    def prune(self, keys: Sequence[str]) -> None:
        """Remove this and whatever holds it, for as long as they are empty and hold no comment."""
        if self.path.suffix == ".toml":
            return
        while keys and not self.value(keys):
            if jsonc.comments_in(shorter := jsonc.without(self.after, keys)) != jsonc.comments_in(self.after):
                break
            self.after, keys = shorter, keys[:-1]
        if "".join(self.after.split()) == "{}" and not self.path.is_symlink():
            self.after = ""

    def add_server(self, section: str, command: list[str], fields: Mapping[str, Any]) -> "Change":
        """Whatever else the person gave our entry, such as `env`, stays. An address would compete with the command."""
        in_one_list = fields.get("type") == "local"
        launch = {"command": command} if in_one_list else {"command": command[0], "args": command[1:]}

        def entry(old: dict[str, Any]) -> dict[str, Any]:
            self.displaced = old if old.keys() & {"url", "httpUrl"} else self.displaced
            return {**fields, **{name: value for name, value in old.items() if name not in ADDRESS_FIELDS}, **launch}

        return self.edit([section, "openmemo"], entry, dict)

    def save(self) -> None:
        target = self.path.resolve()  # Settings are often links into a repository of dotfiles.
        try:
            if self.after or self.path.is_symlink():
                mode = target.stat().st_mode & 0o777 if target.exists() else 0o644
                files.write(target, self.after.encode(self.encoding), durable=True, mode=mode)
                return
            target.unlink(missing_ok=True)
        except OSError as error:
            raise NotConfigured(f"{self.path} cannot be written: {error.strerror}.") from error
        for folder in takewhile(lambda folder: folder != Path.home(), target.parents[:3]):
            with suppress(OSError):  # Only an empty one goes.
                folder.rmdir()


@dataclass
class Plan:
    changes: list[Change]
    next_step: str
    commands: list[list[str]] = field(default_factory=list)
    commands_first: bool = False

    @classmethod
    def of_all(cls, plans: Sequence["Plan"]) -> "Plan":
        changes = [change for plan in plans for change in plan.changes]
        return cls(changes, "", [command for plan in plans for command in plan.commands])

    def carry_out(self) -> Iterator[str]:
        steps = [self._save(), self._run()]
        for step in reversed(steps) if self.commands_first else steps:
            yield from step
        yield from filter(None, [self.next_step])

    def _save(self) -> Iterator[str]:
        for change in self.changes:
            if change.displaced:
                kept = files.client_folder() / "replaced" / f"{files.name_for(str(change.path))}.json"
                files.write_json(kept, change.displaced, durable=True)
                yield f"{change.path} had an entry for openmemo over HTTP. It is replaced, and kept in {kept}."
            if change.differs:
                change.save()
            if not change.copied:
                yield f"{'Unchanged:' if not change.differs else 'Wrote' if change.after else 'Deleted'} {change.path}"

    def _run(self) -> Iterator[str]:
        for done, command in enumerate(self.commands):
            if problem := failure_of(command):
                rest = "".join(f"\n  {self.spelled(pending)}" for pending in self.commands[done:])
                raise NotConfigured(f"{problem}\nThe plugin's files are in place. To finish, run:{rest}")
            yield f"Ran {self.spelled(command)}"

    @staticmethod
    def spelled(command: list[str]) -> str:
        return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)


def failure_of(command: list[str]) -> str:
    if not (program := shutil.which(command[0])):
        return f"`{command[0]}` is not on the PATH."
    done = subprocess.run([program, *command[1:]], stdin=subprocess.DEVNULL, capture_output=True)
    output = (done.stderr or done.stdout).decode(errors="replace").strip()
    return f"`{command[0]}` failed: {output}" if done.returncode else ""


def with_mcp_entry(path: Path, section: str, command: list[str], **more: str) -> Change:
    return Change.of(path).add_server(section, command, more)


def only_for_user(project: object, host: str) -> None:
    if project:
        raise NotConfigured(f"{host} has no settings for one project. Leave out --scope.")
