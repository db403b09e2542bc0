"""A repository's files: as they are on the disk, or as they were at a commit."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from openmemo import git
from openmemo.code.sources import Skipped, Tree, decoded, is_relative

MOST_LOOKED_UP = 500


class Checkout:
    """The files on the disk, less those that git ignores. Its history is unknown."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(path for path, _ in self.tree.files(wanted=lambda path: True))

    def read(self, path: str) -> str:
        with suppress(Skipped):
            return self.tree.read(path)
        return ""

    def once_had(self, paths: Collection[str]) -> set[str]:
        """Those of these paths that are known to have existed."""
        return set()

    def has(self, path: str) -> bool:
        return self.lists(path) or (is_relative(path) and os.path.lexists(self.tree.root / path))

    def lists(self, path: str) -> bool:
        """Whatever lies in a submodule, or behind a link, is taken to be there."""
        parts = path.split("/")
        above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        return path in self.paths or any(folder in self.files or folder in self.submodules for folder in above)

    def ignores(self, path: str) -> bool:
        return is_relative(path) and any(self.tree.rules_above(path, is_folder=kind) is None for kind in (False, True))

    def has_somewhere(self, ending: str) -> bool:
        """Whether some path ends so, perhaps with an extension added, as a module's name lacks it."""
        return any(f"/{path}".endswith(f"/{ending}") for path in self._by_name.get(posixpath.basename(ending), ()))

    def named(self, pattern: str) -> list[str]:
        return sorted(path for path in self.files if re.fullmatch(pattern, path.rpartition("/")[2]))

    @cached_property
    def paths(self) -> set[str]:
        """Of files and folders."""
        return with_folders(self.files)

    @cached_property
    def submodules(self) -> set[str]:
        return set(re.findall(r'(?m)^\s*path\s*=\s*"?(.+?)/?"?\s*$', self.read(".gitmodules")))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in {*self.paths, *(posixpath.splitext(file)[0] for file in self.files)}:
            found[posixpath.basename(path)].append(path)
        return found


class GitCheckout(Checkout):
    """The files on the disk, with what git remembers."""

    commit = "HEAD"

    def once_had(self, paths: Collection[str]) -> set[str]:
        if not (wanted := sorted(filter(is_relative, paths))[:MOST_LOOKED_UP]):
            return set()
        root, names = self.tree.root, ["-z", "--name-only", self.commit, "--", *wanted]
        deleted = ["log", "--format=", "--relative", "--no-renames", "--diff-filter=D"]
        listed = (git.paths(root, "--literal-pathspecs", *command, *names) for command in (["ls-tree", "-r"], deleted))
        return with_folders(path.strip("\n") for found in listed for path in found).intersection(paths)


class Commit(GitCheckout):
    """The files of one commit. What git ignores is as it is now."""

    def __init__(self, tree: Tree, commit: str) -> None:
        super().__init__(tree)
        self.commit = commit

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(git.paths(self.tree.root, "ls-tree", "-r", "-z", "--name-only", self.commit))

    def read(self, path: str) -> str:
        if path in self.files:
            with suppress(Skipped):
                return decoded(git.run(self.tree.root, "cat-file", "blob", f"{self.commit}:./{path}") or b"")
        return ""

    def has(self, path: str) -> bool:
        return self.lists(path)


def with_folders(files: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in files:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found
