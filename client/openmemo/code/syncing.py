"""Sending a checkout to the server: every file's hash, and then the texts that it lacks."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from openmemo.code.facts import Unreadable, file_hash
from openmemo.code.sources import LARGEST, REASONS, Skipped, Tree, is_relative
from openmemo.connection import Connection
from openmemo.errors import OpenMemoError
from openmemo.project import branch_of, find_project

BYTES_AT_ONCE = 1_000_000
LARGEST_REQUEST = 9_000_000
TRIES = 5


class Synced(NamedTuple):
    repository: str
    branch: str
    tracked: bool
    files: int
    sent: int
    changed: int
    problems: dict[str, str]


class Syncer:
    def __init__(
        self,
        server: Connection,
        folder: str | os.PathLike[str],
        repository: str | None,
        branch: str | None,
        exclude: Iterable[str],
        progress: Callable[[str], object],
        force: bool = False,
    ) -> None:
        if not (here := Path(folder).resolve()).is_dir():
            raise Unreadable(f"{folder} is not a folder.")
        project = find_project(here)
        self.server, self.branch, self.progress, self.force = server, branch, progress, force
        self.repository = repository or project.name or project.root.name
        self.tree = Tree(project.root, exclude)  # Paths are from the root, wherever in it this is run.
        self.under = "" if here == project.root else here.relative_to(project.root).as_posix()
        self.known: dict[str, tuple[str, str]] = {}  # Each path's stamp, and its hash or why it has none.
        self.synced: object = None

    def state(self) -> tuple[str, dict[str, str]]:
        before, self.known = self.known, {}
        for path, stamp in self.tree.files(self.under):
            self.known[path] = before[path] if before.get(path, [""])[0] == stamp else (stamp, self.read(path)[0])
        files = {path: hashed for path, (_, hashed) in self.known.items() if is_relative(path)}
        return self.branch or branch_of(self.tree.root), files

    def read(self, path: str) -> tuple[str, str]:
        try:
            text = self.tree.read(path)
        except Skipped as error:
            return error.reason, ""
        if len(text.encode()) > LARGEST or (len(text) > LARGEST // 2 and len(json.dumps(text)) > LARGEST_REQUEST):
            return "large", ""
        return file_hash(text), text

    def has_changed(self) -> bool:
        return self.state() != self.synced

    def sync(self) -> Synced:
        sent = changed = rounds = 0
        while True:
            before = branch_of(self.tree.root)
            branch, files = state = self.state()
            if not self.branch and branch != before:  # It was switched while the files were read.
                continue
            server = self.server.using()
            server.branch = branch
            reply = server.ask("code/sync", repository=self.repository, files=files, under=self.under, force=self.force)
            changed += reply["changed"]
            if not (reply["wanted"] or reply["left"]):
                break
            if reply["left"]:
                self.progress(f"{reply['left']:,} files are left to record.")
            elif (rounds := rounds + 1) > TRIES:
                raise OpenMemoError(f"{reply['wanted'][0]} keeps changing while it is sent. Try again.")
            for number, sources in self.batches(reply["wanted"]):
                server.ask("code/sources", repository=self.repository, sources=sources)
                sent += len(sources)
                self.progress(f"Sent {number:,} of {len(reply['wanted']):,} files.")
        self.synced = state
        unnamed = {path: REASONS["name"] for path in self.known if path not in files}
        return Synced(
            self.repository, reply["branch"], reply["tracked"], len(files), sent, changed, reply["problems"] | unnamed
        )

    def batches(self, paths: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
        batch: dict[str, str] = {}
        size = 0
        for number, path in enumerate(paths):
            hashed, text = self.read(path)
            self.known[path] = (self.known[path][0], hashed)
            if batch and size + len(text) > BYTES_AT_ONCE:
                yield number, batch
                batch, size = {}, 0
            if hashed not in REASONS:
                batch[path], size = text, size + len(text)
        if batch:
            yield len(paths), batch
