"""What a guard looks up among the files of the machine where a call is made."""

# ruff: noqa: PTH111, PTH112
import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

# What is in these is installed or cached, and not the team's, whatever its name.
INSTALLED = {".git", "node_modules", ".venv", "venv", ".tox", ".nox", "__pycache__", ".terraform", ".cache", "target"}
MOST_ENTRIES = 5000


class Disk:
    """One with no files, for the server, which must not go by its own."""

    home = "/home"

    def is_folder(self, path: str) -> bool:
        return not posixpath.splitext(path)[1] and not posixpath.basename(path).startswith(".")

    def real(self, path: str) -> str:
        return path

    def entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        """Each name, and whether it is a folder."""
        return iter(())

    def below(self, folder: str) -> Iterator[tuple[str, bool]]:
        """As `entries`, with whole paths and at any depth, the nearest first."""
        waiting = [] if INSTALLED.intersection(folder.split("/")[-2:]) else [folder]
        for above in waiting:  # It grows meanwhile.
            for name, is_folder in self.entries(above):
                if name not in INSTALLED:
                    waiting += [f"{above}/{name}"] if is_folder else []
                    yield f"{above}/{name}", is_folder

    def matching(self, pattern: str) -> list[str]:
        """What a shell makes of a path's wildcards, with `**` for any depth."""
        if not {*pattern} & {*"*?["}:
            return []
        top, *parts = pattern.split("/")
        found = [top]
        for place, part in enumerate(parts):
            hidden = part.startswith(".") or parts[place - 1] == "**"
            if part == "**":
                found += [path for folder in found for path, is_folder in self.below(folder) if is_folder]
            elif {*part} & {*"*?["} or "**" in parts[:place]:
                names = ((folder, name) for folder in found for name, _ in self.entries(folder))
                found = [f"{at}/{name}" for at, name in names if fnmatchcase(name, part) and (hidden or name[0] != ".")]
            else:
                found = [f"{folder}/{part}" for folder in found]
        return found


class LocalDisk(Disk):
    """For one call, which may look at only so many entries."""

    def __init__(self) -> None:
        self.home, self.left = os.path.expanduser("~").replace(os.sep, "/"), MOST_ENTRIES
        self.listed: dict[str, list[tuple[str, bool]]] = {}

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def real(self, path: str) -> str:
        with suppress(OSError, ValueError):
            return os.path.realpath(path).replace(os.sep, "/")
        return path

    def entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        if folder not in self.listed and self.left > 0:
            self.listed[folder] = []
            with suppress(OSError, ValueError), os.scandir(f"{folder}/") as found:
                self.listed[folder] = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in found]
            self.left -= len(self.listed[folder]) + 1
        return iter(self.listed.get(folder, ()))
