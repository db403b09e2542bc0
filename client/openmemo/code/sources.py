"""Finding and reading a folder's source files. Nothing outside the folder is read, and no link is followed."""

import errno
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from openmemo.code.facts import Unreadable
from openmemo.code.languages import is_indexed
from openmemo.decoding import text_of

LARGEST = 2 * 1024 * 1024
LONGEST_PATH = 1000
EXCLUDED = (".git", ".hg", ".svn", "node_modules", "vendor", "__pycache__", "site-packages", ".venv", "venv", ".tox")
EXCLUDED_FILES = ("*.min.js",)
REASONS = {
    "binary": "It is not text.",
    "large": "It is larger than 2 MB.",
    "link": "It is a symbolic link, and links are not followed.",
    "name": "Its name is too long, has control characters, or is not UTF-8.",
    "unreadable": "It cannot be opened.",
    "unparsed": "It is too deeply nested, or too slow to parse.",
}
DECLARED = re.compile(rb"(?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")

Rules = list[tuple[str, GitIgnoreSpec]]  # Each .gitignore, by its folder, the deepest first.


class Skipped(Unreadable):
    def __init__(self, reason: str) -> None:
        super().__init__(REASONS[reason])
        self.reason = reason


def decoded(raw: bytes) -> str:
    if len(raw) > LARGEST:
        raise Skipped("large")
    declared = [found[1].decode()] if (found := DECLARED.match(raw[:500])) else []
    # Compilers take any bytes in a comment, so such a file is still code, and Latin-1 gives each byte a character.
    if (text := text_of(raw, *declared) or text_of(raw, "latin-1")) is None:
        raise Skipped("binary")
    return text


def is_relative(path: str) -> bool:
    parts = path.split("/")
    return not UNPRINTABLE.search(path) and len(path.encode()) <= LONGEST_PATH and not {"", ".", ".."} & set(parts)


def rules_in(lines: Iterable[str]) -> GitIgnoreSpec:
    """As git does, it passes over a line that makes no sense."""
    usable = []
    for line in lines:
        with suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            usable.append(line)
    return GitIgnoreSpec.from_lines(usable)


class Tree:
    def __init__(self, root: str | os.PathLike[str], exclude: Iterable[str] = ()) -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise Unreadable(f"{root} is not a folder.")
        given = [pattern.replace("\\", "/").removeprefix("./") for pattern in exclude]
        self.excluded = rules_in([*EXCLUDED, *EXCLUDED_FILES, *given])

    def files(self, under: str = "", wanted: Callable[[str], bool] = is_indexed) -> Iterator[tuple[str, str]]:
        """Each source file's path, and a stamp that changes when it does. Links are listed, for `read` to refuse."""
        above = self.rules_above(under, is_folder=True) if under else self.own_rules("", ".git/info/exclude")
        folders = [] if above is None else [(f"{under}/" if under else "", above)]
        while folders:
            folder, rules = folders.pop()
            try:
                entries = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:  # Going on would report all that is in it as deleted.
                raise Unreadable(f"{self.root / folder} cannot be listed: {error.strerror}. Exclude it.") from error
            if any(entry.name == ".gitignore" for entry in entries):
                rules = self.own_rules(folder) + rules
            for entry in entries:
                path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
                if is_folder and not self.ignores(f"{path}/", rules):
                    folders.append((f"{path}/", rules))
                elif not is_folder and wanted(path) and not self.ignores(path, rules):
                    with suppress(FileNotFoundError):
                        yield path, stamp_of(entry.stat(follow_symlinks=False))

    def admits(self, path: str) -> bool:
        """Whether `files` would list it."""
        listed = is_relative(path) and is_indexed(path) and self.rules_above(path, is_folder=False) is not None
        try:
            return listed and not stat.S_ISDIR((self.root / path).lstat().st_mode)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                return False
            raise Unreadable(f"{self.root / path} cannot be read: {error.strerror}.") from error

    def rules_above(self, path: str, *, is_folder: bool) -> Rules | None:
        """None if it is ignored, or is behind a link."""
        rules, folder = self.own_rules("", ".git/info/exclude"), ""
        *folders, name = path.split("/")
        for part in [*(f"{parent}/" for parent in folders), f"{name}/" if is_folder else name]:
            rules, folder = self.own_rules(folder) + rules, folder + part
            if self.ignores(folder, rules) or (part.endswith("/") and os.path.islink(self.root / folder)):  # noqa: PTH114
                return None
        return rules

    def own_rules(self, folder: str, name: str = ".gitignore") -> Rules:
        try:
            return [(folder, rules_in(self.read(folder + name).splitlines()))]
        except Skipped:
            return []

    def ignores(self, path: str, rules: Rules) -> bool:
        if self.excluded.match_file(path):
            return True
        verdicts = (spec.check_file(path[len(folder) :]).include for folder, spec in rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)

    def read(self, path: str) -> str:
        if not is_relative(path):
            raise Skipped("name")
        whole = self.root / path
        if os.path.realpath(whole) != str(whole):
            raise Skipped("link")
        flags = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
        try:
            with open(whole, "rb", opener=lambda name, mode: os.open(name, mode | flags)) as file:
                opened = os.fstat(file.fileno())
                # Look again, in case a folder on the way became a link meanwhile.
                if os.path.realpath(whole) != str(whole) or not os.path.samestat(opened, whole.stat()):
                    raise Skipped("link")
                if not stat.S_ISREG(opened.st_mode):
                    raise Skipped("binary")
                return decoded(file.read(min(opened.st_size, LARGEST) + 1))
        except OSError as error:
            raise Skipped("unreadable") from error


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
