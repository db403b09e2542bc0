"""Path triggers: globs as in .gitignore, plus `{a,b}` alternatives."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import PathSpec

ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
ABSOLUTE = re.compile(r"/|~/|\.\./|[A-Za-z]:/")


def expand(glob: str) -> list[str]:
    if not (found := ALTERNATIVES.search(glob)):
        return [glob]
    before, after = glob[: found.start()], glob[found.end() :]
    return [before + choice.strip() + rest for choice in found[1].split(",") for rest in expand(after)]


@lru_cache(maxsize=4096)
def compiled(globs: tuple[str, ...]) -> PathSpec:
    return PathSpec.from_lines("gitignore", [pattern.lower() for glob in globs for pattern in expand(glob)])


def spellings(files: Iterable[str]) -> set[str]:
    """Each file as a repository might name it. An absolute path does not say where that root is."""
    found = set()
    for file in files:
        path = file.strip().replace("\\", "/").lower().removeprefix("./")
        parts = [part for part in path.split("/") if part]
        found |= {"/".join(parts[i:]) for i in range(len(parts))} if ABSOLUTE.match(path) else {path}
    return found


def matches(globs: Iterable[str], files: Iterable[str]) -> bool:
    """Whether any of the files matches the globs. `files` come from `spellings`."""
    return any(map(compiled(tuple(globs)).match_file, files))
