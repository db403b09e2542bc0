"""What a tool call would do: the programs that it runs, and the files that it changes."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from openmemo.guards.disk import Disk
from openmemo.shell.changes import Change, changes_by
from openmemo.shell.options import joined, program_of
from openmemo.shell.output import ROOT, START
from openmemo.shell.script import Command, read_script
from openmemo.tool_arguments import COMMANDS, PATCHED, PATHS, WORKING_FOLDERS, strings

CHANGING = {"write", "writer", "edit", "create", "replace", "patch", "insert", "append", "save", "update", "mkdir"}
REMOVING = {"delete", "remove", "move", "rename"}
NOT_ABOUT_FILES = {"comment", "review", "issue", "search", "todo"}
SHELL_TOOLS = {"bash", "shell", "terminal", "exec", "command"}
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
        self.scripts = [] if is_editor else [value for name, value in self.given if name in COMMANDS]
        self.commands = [command for script in self.scripts for command in read_script(script).commands]
        self.unread = [text for script in self.scripts for text in read_script(script).unread]

    @property
    def detail(self) -> str:
        """The call as a person reads it. An edit is named by its files, and not by the text that it writes."""
        if self.scripts:
            return "\n".join(self.scripts)
        files = [(self.absolute(change.path) or change.path).removeprefix(f"{self.root}/") for change in self._edits()]
        rest = " ".join(dict.fromkeys(files)) or json.dumps(self.arguments, ensure_ascii=False, default=str)
        return f"{self.tool} {rest}"

    @cached_property
    def changes(self) -> list[Change]:
        """With wildcards expanded, and each path also where its links lead."""
        written = dict.fromkeys(
            [*self._edits(), *(change for command in self.commands for change in self._by(command))]
        )
        paths = [Change(path, whole) for text, whole in written if (path := self.absolute(text))]
        paths += [Change(found, whole) for path, whole in paths for found in self.disk.matching(path)]
        return list(dict.fromkeys([*paths, *(Change(self.disk.real(path), whole) for path, whole in paths)]))

    def absolute(self, path: str) -> str:
        """Empty if it begins with a variable whose value is not known."""
        path = path.removeprefix("file://").replace(os.sep, "/")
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
        changes = (removes or self.verbs & {*CHANGING, "copy"}) and not self.verbs & NOT_ABOUT_FILES
        if changes and ("command", "view") not in self.given:
            for name, value in self.given:
                is_path = PATHS.fullmatch(name) or name in ("source", "destination", "target")
                if is_path and name not in WORKING_FOLDERS and not ("copy" in self.verbs and name.startswith("source")):
                    yield Change(value, removes)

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
