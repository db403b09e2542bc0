"""What a tool call would do: the programs that it runs, and the files that it changes."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from openmemo.guards.disk import Disk
from openmemo.shell.changes import Change, changes_by
from openmemo.shell.options import joined, program_of
from openmemo.shell.output import ROOT, START
from openmemo.shell.script import Command, read_script
from openmemo.tool_arguments import COMMANDS, PATCHED, PATHS, WORKING_FOLDERS, WRITTEN, strings

CHANGING = {"write", "writer", "edit", "create", "replace", "patch", "insert", "append", "save", "update", "copy"}
REMOVING = {"delete", "remove", "move", "rename"}
NOT_ABOUT_FILES = {"comment", "review", "issue", "search", "todo"}
SHELL_TOOLS = {"bash", "shell", "terminal", "exec", "command"}
TYPED = ("chars", "input")  # Into a shell that is running.
PATH_NAMES = ("source", "destination", "target")
# The hosts' own arguments that a model may set otherwise when it tries the same call again.
INCIDENTAL = """description explanation justification goal instruction timeout timeout_ms yield_time_ms yieldMs
    initial_wait max_output_tokens run_in_background is_background isBackground background login tty mode shellId
    replace_all replaceAll allow_multiple edits patch patchText input"""
PATCHING = ("apply_patch", "applypatch")


class Call:
    """`folder` and `root` are absolute, with slashes. So is every path that it gives."""

    def __init__(self, tool: str, arguments: Any, folder: str, root: str, disk: Disk) -> None:
        self.tool, self.arguments, self.root, self.disk = tool, arguments, root, disk
        self.verbs = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", tool.rpartition("__")[2])}
        self.given = list(strings("command" if self.verbs & SHELL_TOOLS else "", arguments))
        self.folder = folder
        self.folder = (
            next((self.absolute(value) for name, value in self.given if name in WORKING_FOLDERS), "") or folder
        )
        is_editor = self.verbs & {"patch", "editor", "edit"}  # Its `command` is a patch, or a word such as `view`.
        holding = (*COMMANDS, *TYPED) if self.verbs & {"stdin", *SHELL_TOOLS} else COMMANDS
        self.scripts = [] if is_editor else [value for name, value in self.given if name in holding]
        self.commands = [command for script in self.scripts for command in read_script(script).commands]
        self.unread = [text for script in self.scripts for text in read_script(script).unread]

    @property
    def detail(self) -> str:
        """The call as a person reads it, with all that says where it acts, and without the text that it writes."""
        files = [(self.absolute(change.path) or change.path).removeprefix(f"{self.root}/") for change in self._edits()]
        if not (self.scripts or files):
            return f"{self.tool} {_as_json(self.arguments)}"
        named = self.arguments.items() if isinstance(self.arguments, dict) else ()
        told = (*COMMANDS, *TYPED, *WORKING_FOLDERS, *PATH_NAMES, *INCIDENTAL.split())
        rest = {name: value for name, value in named if not (name in told or _is_text_or_path(str(name)))}
        if self.scripts:
            return "\n".join([*self.scripts, *([f"# {self.tool} {_as_json(rest)}"] if rest else [])])
        return " ".join([self.tool, *dict.fromkeys(files), *([_as_json(rest)] if rest else [])])

    @cached_property
    def changes(self) -> list[Change]:
        """With wildcards expanded, and each path also where its links lead."""
        written = dict.fromkeys(
            [*self._edits(), *(change for command in self.commands for change in self._by(command))]
        )
        paths = [Change(path, whole) for text, whole in written if (path := self.absolute(text))]
        paths = [change for change in paths if not change.path.endswith("/__pycache__")]
        paths += [Change(found, whole) for path, whole in paths for found in self.disk.matching(path)]
        return list(dict.fromkeys([*paths, *(Change(self.disk.real(path), whole) for path, whole in paths)]))

    def absolute(self, path: str) -> str:
        """Empty if it begins with a variable whose value is not known."""
        path = (unquote(path.removeprefix("file://")) if path.startswith("file://") else path).replace(os.sep, "/")
        first, slash, rest = path.partition("/")
        if first in (START, ROOT, "~"):
            path = {START: self.folder, ROOT: self.root, "~": self.disk.home}[first] + slash + rest
        elif first.startswith(("$", "`")):
            return ""
        return posixpath.normpath(path if os.path.isabs(path) else posixpath.join(self.folder, path))  # noqa: PTH117

    def _edits(self) -> Iterator[Change]:
        if "patch" in self.verbs:
            yield from (Change(path.strip()) for _, text in self.given for path in PATCHED.findall(text))
        removes = bool(self.verbs & REMOVING)
        is_about_files = "replace" in self.verbs or not self.verbs & NOT_ABOUT_FILES
        if (removes or self.verbs & CHANGING) and is_about_files and ("command", "view") not in self.given:
            paths = [
                value
                for name, value in self.given
                if (PATHS.fullmatch(name) or name in PATH_NAMES) and name not in WORKING_FOLDERS
                if not ("copy" in self.verbs and name.startswith("source"))
            ]
            if not paths and any(name == "directory" for name, _ in self.given):  # Then that is what it acts on.
                paths = [self.folder]
            yield from (Change(path, removes) for path in paths)

    def _by(self, command: Command) -> Iterator[Change]:
        if command.remote:
            return
        changes = list(map(Change, command.outputs))
        if command.words and program_of(command.words[0]) in PATCHING:
            changes += [Change(path.strip()) for script in self.scripts for path in PATCHED.findall(script)]
        elif command.words:
            folder = command.folder
            changes += changes_by(command.words, lambda path: self.disk.is_folder(self.absolute(joined(folder, path))))
        yield from (Change(joined(command.folder, path), whole) for path, whole in changes if path)


def _is_text_or_path(name: str) -> bool:
    return bool(WRITTEN.fullmatch(name) or PATHS.fullmatch(name))


def _as_json(arguments: Any) -> str:
    named = sorted(arguments.items(), key=str) if isinstance(arguments, dict) else None
    return json.dumps(arguments if named is None else dict(named), ensure_ascii=False, default=str, skipkeys=True)
