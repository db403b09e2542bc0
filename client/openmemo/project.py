"""The project that a folder belongs to: from a committed `.openmemo.toml`, or else from its git remote."""

import io
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from openmemo.errors import NotConfigured

FILE = ".openmemo.toml"
UNKNOWN = (
    "The project is unknown here, so rules for one project do not apply. "
    f'Commit a file {FILE} with the line project = "NAME", or add a git remote.'
)


class Project(NamedTuple):
    name: str  # Empty if it is unknown.
    root: Path


def find_project(folder: Path | None = None) -> Project:
    start = (folder or Path.cwd()).absolute()
    if not (root := root_of(start)):
        return Project("", start)
    return Project(named_in(root / FILE) if (root / FILE).is_file() else name_of_remote(root), root)


def root_of(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that names a project or is a repository."""
    places = (folder, *folder.parents)
    return next((place for place in places if os.path.isfile(place / FILE) or os.path.exists(place / ".git")), None)  # noqa: PTH110, PTH113


def superprojects(root: Path, find: Callable[[Path], Project] = find_project) -> dict[str, str]:
    """Return the name of each project that has this one as a submodule, with the way from its root to this one."""
    found, inner = {}, root
    while _is_submodule(inner):
        try:
            name, inner = find(inner.parent)
        except NotConfigured:
            break
        found[name] = root.relative_to(inner).as_posix()
    return {name: way for name, way in found.items() if name}


def _is_submodule(root: Path) -> bool:
    if not (outer := root != root.parent and (root / ".git").exists() and root_of(root.parent)):
        return False
    listed = (outer / ".gitmodules").read_bytes() if (outer / ".gitmodules").is_file() else b""
    path = re.escape(os.fsencode(root.relative_to(outer).as_posix()))
    return bool(re.search(rb'(?m)^\s*path\s*=\s*"?%b/?"?\s*$' % path, listed))


def named_in(path: Path) -> str:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        raw = path.read_bytes()
        written = tomllib.loads(raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except (OSError, ValueError) as error:
        raise NotConfigured(f"{path} cannot be read: {error}") from error
    # A repository is anybody's, so it may not say where a key is sent; and it is no place for a key.
    if others := sorted(written.keys() - {"project"}):
        raise NotConfigured(f"{path} may set only `project`, and has `{others[0]}`. Keys stay outside repositories.")
    name = written.get("project")
    if not (isinstance(name, str) and name.strip() and name.strip().isprintable() and len(name) <= 200):
        raise NotConfigured(f'{path} needs a line such as project = "billing".')
    return name.strip()


def name_of_remote(repository: Path) -> str:
    """The last part of origin's address, or of the first remote's."""
    from openmemo import git  # Not at the top, for a hook's sake.

    listed = git.text(repository, "config", "--get-regexp", r"^remote\..*\.url$", timeout=1)
    remotes = dict(line.partition(" ")[::2] for line in listed.splitlines())
    address = remotes.get("remote.origin.url") or next(iter(remotes.values()), "")
    return re.split(r"[/:\\]", address.strip().rstrip("/").removesuffix(".git").rstrip("/"))[-1]


def git_folder(folder: Path) -> Path | None:
    git = next((parent / ".git" for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)  # noqa: PTH110
    if git and git.is_file():  # A worktree or a submodule.
        git = git.parent / first_line(git).removeprefix("gitdir: ")
    return git


def is_switching(folder: Path) -> bool:
    """Git writes a branch's files before it moves HEAD. A lock that has been left behind does not count."""
    try:
        return bool((git := git_folder(folder)) and time.time() - (git / "index.lock").stat().st_mtime < 60)
    except OSError:
        return False


def branch_of(folder: Path) -> str:
    """Return the git branch: empty outside git, and for a detached head the start of its commit's hash."""
    git = git_folder(folder)
    head = re.fullmatch(r"ref: refs/heads/(\S+)|([0-9a-f]{12})[0-9a-f]{28,}", first_line(git / "HEAD") if git else "")
    return (head[1] or head[2])[-200:] if head else ""


def first_line(path: Path) -> str:
    try:
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            return file.readline(4096).decode(errors="replace").replace("\0", "").strip()
    except OSError:
        return ""
