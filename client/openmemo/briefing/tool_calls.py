"""What a tool call is about: its command and paths, and not the text that it writes."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from openmemo.governed import UNSENDABLE
from openmemo.rules.paths import LONGEST_PATH, paths_in
from openmemo.shell.options import joined
from openmemo.shell.script import Command, read_script
from openmemo.tool_arguments import COMMANDS, PATCH, PATCHED, PATHS, WORKING_FOLDERS, strings
from openmemo.tool_arguments import OURS as OURS
from openmemo.tool_arguments import WRITTEN as WRITTEN
from openmemo.tool_arguments import is_ours as is_ours

WORD = re.compile(r"[\w.@/\\:-]+")
CREATING = ("mkdir", "touch", "cp", "mv", "ln", "tee")
REMOVING = {"rm", "rmdir", "mv", "trash"}
MOST_BELOW = 300
MOST_PATHS, MOST_WORDS, MOST_MATCHES = 1000, 300, 100


def describe(tool: str, arguments: Any, folder: Path, root: Path) -> tuple[str, list[str]]:
    """A text and paths. Both are relative to the project, so that the name of a folder above it triggers nothing."""
    texts, paths = [tool.replace("_", " ")], []
    given = [(name, value.translate(UNSENDABLE)) for name, value in strings("", arguments)]
    start = next((folder / value for name, value in given if name in WORKING_FOLDERS), folder)
    for name, value in given:
        patched, value = [path.strip() for path in PATCHED.findall(value)], PATCH.sub("", value)
        commands = read_script(value).commands[:MOST_PATHS] if name in COMMANDS else []
        places = {start, *(start / command.folder for command in commands)}
        paths += [relative(path, place, root) for path in patched for place in sorted(places)]
        if PATHS.fullmatch(name):
            paths += _spelled(value, folder, root)
        else:
            paths += [path for command in commands for path in _paths_of(command, start, root)]
            texts.append(value.replace(f"{root}{os.sep}", "") if root.parent != root else value)
    if folder != root and not paths:
        paths.append(relative(".", folder, root) + "/")
    return "\n".join(texts), [path for path in dict.fromkeys(paths) if path not in (".", "./")][:MOST_PATHS]


def _paths_of(command: Command, start: Path, root: Path) -> Iterator[str]:
    words = [word.partition("=")[2] if word.startswith("-") else word for word in command.words[:MOST_WORDS]]
    created = words[1:] if words and words[0] in CREATING else []
    for place in command.folders:
        if place == command.folder or os.path.isdir(start / place):  # noqa: PTH112
            yield from _spelled(place, start, root)
        named = [*command.redirects, *created, *(path for word in words for path in sorted(paths_in(word)))]
        named += [match for word in [*words, *command.redirects] for match in _expanded(word, start / place)]
        named = [joined(place, path) for path in named if path]
        named += existing([joined(place, word) for word in words[1:] if word], start, start)
        yield from (spelling for path in named for spelling in _spelled(path, start, root))
        if _is_recursive(command.words):
            yield from _below([start / path for path in named], root)


def _is_recursive(words: list[str]) -> bool:
    """Whether it removes or moves all that is in the folders that it names."""
    return bool(REMOVING.intersection(words[:4]) or "-delete" in words)


def _below(folders: list[Path], root: Path) -> Iterator[str]:
    """The nearest of what they hold, so that `rm -r db` meets a rule for `db/migrations`."""
    waiting, left = list(dict.fromkeys(folders)), MOST_BELOW
    for folder in waiting:  # It grows meanwhile.
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice((entry for entry in entries if entry.name != ".git"), min(left, MOST_MATCHES)):
                left, is_folder = left - 1, entry.is_dir(follow_symlinks=False)
                waiting += [Path(entry)] if is_folder else []
                yield relative(entry.name, folder, root) + "/" * is_folder
        if not left:
            return


def _expanded(word: str, folder: Path) -> Iterator[str]:
    """What a shell makes of wildcards."""
    if len(word) <= LONGEST_PATH and re.fullmatch(r"[][\w./*?-]*[*?[][][\w./*?-]*", word) and word.count("*") <= 3:
        import glob  # Seldom needed.

        yield from islice(glob.iglob(word, root_dir=folder), MOST_MATCHES)  # noqa: PTH207


def existing(words: list[str], folder: Path, root: Path) -> Iterator[str]:
    """Nothing but the disk says that `gen` in `rm -rf gen` is a path."""
    for word in dict.fromkeys(words):
        if os.path.lexists(path := folder / word) and path.parent != path:
            yield _spelled(word, folder, root)[0]


def _spelled(path: str, folder: Path, root: Path) -> list[str]:
    """As it is written, and where its links lead. A folder has a slash, so that the rules of its files apply."""
    end = "/" if os.path.isdir(folder / path) else ""  # noqa: PTH112
    real = Path(os.path.realpath(folder / path)), Path(os.path.realpath(root))
    behind_links = [real[0].relative_to(real[1]).as_posix() + end] if real[0].is_relative_to(real[1]) else []
    return [relative(path, folder, root) + end, *behind_links]


def relative(path: str, folder: Path, root: Path) -> str:
    """From the project's root, even through a link to it. What has a root of its own is left for the matcher."""
    if path.startswith(("$", "file:")):
        return path
    whole = Path(os.path.normpath(folder / os.path.expanduser(path)))  # noqa: PTH111
    for inner, outer in ((whole, root), (Path(os.path.realpath(whole)), Path(os.path.realpath(root)))):
        if inner.is_relative_to(outer):
            return inner.relative_to(outer).as_posix()
    return whole.as_posix()
