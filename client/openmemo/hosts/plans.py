"""Changes to a host, all worked out before any is made."""

import codecs
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from openmemo import files, jsonc
from openmemo.errors import NotConfigured

MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class Launch(NamedTuple):
    program: list[str]
    options: list[str]

    def command(self, *arguments: str) -> list[str]:
        return [*self.program, *arguments, *self.options]


@dataclass
class Change:
    path: Path
    before: str | None
    after: str
    encoding: str = "utf-8"
    copied: bool = False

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

    def edit(self, keys: Sequence[str], change: Callable[[Any], Any], kind: type) -> "Change":
        try:
            old = jsonc.value_at(self.after, keys)
            if not (old is None or isinstance(old, kind)):
                raise ValueError(f"{'.'.join(keys)} is not {'a list' if kind is list else 'an object'}")
            self.after = jsonc.with_value(self.after, keys, change(old or kind()))
        except (ValueError, RecursionError) as error:
            raise NotConfigured(f"{self.path} is not valid, so nothing was changed: {error}") from error
        return self

    def save(self) -> None:
        target = self.path.resolve()  # Settings are often links into a repository of dotfiles.
        try:
            mode = target.stat().st_mode & 0o777 if target.exists() else 0o644
            files.write(target, self.after.encode(self.encoding), durable=True, mode=mode)
        except OSError as error:
            raise NotConfigured(f"{self.path} cannot be written: {error.strerror}.") from error


@dataclass
class Plan:
    changes: list[Change]
    next_step: str
    commands: list[list[str]] = field(default_factory=list)

    def carry_out(self) -> Iterator[str]:
        for change in self.changes:
            if change.before != change.after:
                change.save()
            if not change.copied:
                yield f"{'Unchanged:' if change.before == change.after else 'Wrote'} {change.path}"
        for done, command in enumerate(self.commands):
            if problem := failure_of(command):
                rest = "".join(f"\n  {self.spelled(pending)}" for pending in self.commands[done:])
                raise NotConfigured(f"{problem}\nThe plugin's files are in place. To finish, run:{rest}")
            yield f"Ran {self.spelled(command)}"
        yield self.next_step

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
    """Whatever else the person gave our entry, such as `env`, stays. An address would compete with the command."""

    def entry(old: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in old.items() if name not in ("url", "httpUrl", "headers", "type")}
        return more | kept | {"command": command[0], "args": command[1:]}

    return Change.of(path).edit([section, "openmemo"], entry, dict)


def only_for_user(project: Path | None, host: str) -> None:
    if project:
        raise NotConfigured(f"{host} has no settings for one project. Leave out --scope.")
