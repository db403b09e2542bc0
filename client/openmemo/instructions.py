"""Finding a repository's instruction files, and those that they import. The server splits them."""

import hashlib
import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from openmemo.code.facts import Unreadable
from openmemo.code.sources import Tree
from openmemo.decoding import NOT_UTF8, text_of
from openmemo.project import find_project
from openmemo.rule_files import CODE as CODE
from openmemo.rule_files import IMPORTABLE as IMPORTABLE
from openmemo.rule_files import KNOWN, TOOL_FOLDERS, why_passed_over
from openmemo.rule_files import LINK_AS_TEXT as LINK_AS_TEXT
from openmemo.rule_files import MENTION as MENTION
from openmemo.rule_files import PASTED as PASTED
from openmemo.rule_files import mentions as mentions

LARGEST = 1024 * 1024
GENERATED = "<!-- Written by `openmemo export-rules`."


class Found(NamedTuple):
    root: Path
    project: str
    files: dict[str, str]  # By their path from the root.
    notes: list[str]  # On what could not be read.
    passed_over: Sequence[str] = ()

    def is_whole(self, paths: Sequence[Path]) -> bool:
        """Whether these paths asked for all of the repository's files, and every one could be read."""
        return self.root in [path.resolve() for path in paths] and not self.notes


def seal_of(body: str) -> str:
    """Return the hash that goes in an export's first comment, so that an edit by hand shows."""
    return hashlib.sha256(" ".join(body.split()).encode()).hexdigest()[:8]


def is_untouched(text: str) -> bool:
    comment, _, body = text.partition(GENERATED)[2].partition("\n")
    return bool(comment) and seal_of(body) in comment


def beside(path: str, mention: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), mention.replace("\\ ", " ")))


def root_of(path: Path) -> Path:
    folder = path if path.is_dir() else path.parent
    for parent in (folder, *folder.parents):
        if parent.name in TOOL_FOLDERS and not path.is_relative_to(Path.home() / parent.name):
            return find_project(parent.parent).root
    return find_project(folder).root


def collect(paths: Sequence[Path]) -> Found:
    """Nothing outside the repository is read, unless it was named. Raises Unreadable for a file that is not UTF-8."""
    given = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    roots = sorted(set(map(root_of, given)))
    if not all(root.is_relative_to(roots[0]) and not (root / ".git").exists() for root in roots[1:]):
        raise Unreadable(f"{roots[0]} and {roots[-1]} are different repositories. Import one at a time.")
    found, names = Found(roots[0], find_project(roots[0]).name, {}, []), list(listed(roots[0], given))
    passed_over = {path: why for path in names if found.root / path not in given and (why := why_passed_over(path))}
    waiting = sorted((path for path in names if path not in passed_over), key=lambda p: (found.root / p).is_symlink())
    seen = set()
    for path in waiting:  # It grows meanwhile.
        real, place = Path(os.path.realpath(found.root / path)), KNOWN.fullmatch(path)
        if (key := (real, place["folder"] if place else path)) in seen:
            continue
        seen.add(key)
        try:
            found.files[path] = read(found.root, real, named=found.root / path in given)
        except UnicodeError as error:
            raise Unreadable(f"{path}: {error}") from error
        except Unreadable as error:
            found.notes.append(f"{path} was left out. {error}")
            continue
        imported = (beside(path, mention) for mention in mentions(found.files[path]))
        waiting += [name for name in imported if not name.startswith(("/", "..")) and (found.root / name).is_file()]
    left = [f"{path} was passed over. {why}" for path, why in passed_over.items() if path not in found.files]
    return found._replace(passed_over=left)


def listed(root: Path, given: list[Path]) -> Iterator[str]:
    for path in given:
        under = "" if path == root else path.relative_to(root).as_posix()
        if path.is_dir():
            files = Tree(root).files(under, lambda name: bool(KNOWN.fullmatch(name) or why_passed_over(name)))
            yield from sorted(name for name, _ in files)
        else:
            yield under


def read(root: Path, real: Path, *, named: bool) -> str:
    if not named and (not real.is_relative_to(root) or ".git" in real.relative_to(root).parts):
        raise Unreadable("It links to a file outside the repository. Name it, if it should be read.")
    try:
        if not real.is_file() or real.stat().st_size > LARGEST:
            raise Unreadable("It is larger than 1 MB." if real.is_file() else "It is not a file.")
        text = text_of(real.read_bytes())
    except OSError as error:
        raise Unreadable(f"It cannot be opened: {error.strerror}.") from error
    if text is None:
        raise UnicodeError(NOT_UTF8)
    return text
