"""Path triggers: globs as in .gitignore, plus `{a,b}` alternatives."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import PathSpec

from governance.errors import Invalid
from governance.text import clean_name

MAX_GLOBS = 100
MAX_WILDCARDS = 6  # Matching backtracks, at a cost that grows with each.
ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
ABSOLUTE = re.compile(r"/|~/|\.\./|[A-Za-z]:/")


def clean_globs(globs: Iterable[str]) -> tuple[str, ...]:
    cleaned = tuple(sorted({clean_name("paths", glob).removeprefix("./") for glob in globs}))
    if len(cleaned) > MAX_GLOBS:
        raise Invalid(paths=f"May have at most {MAX_GLOBS} globs.")
    for glob in cleaned:
        if not glob.strip("/") or glob.startswith(("!", "#")) or "\\" in glob:
            raise Invalid(paths=f"'{glob}' cannot match: use / between folders, and no leading ! or #.")
        if len(re.findall(r"\*+", glob)) > MAX_WILDCARDS or len(ALTERNATIVES.findall(glob)) > 2:
            raise Invalid(paths=f"'{glob}' may have at most {MAX_WILDCARDS} wildcards and 2 sets of braces.")
        try:
            usable = all(pattern.include for pattern in compiled((glob,)).patterns)
        except (ValueError, re.error):
            usable = False
        if not usable:
            raise Invalid(paths=f"'{glob}' is not a valid glob.")
    return cleaned


def expand(glob: str) -> list[str]:
    if not (found := ALTERNATIVES.search(glob)):
        return [glob]
    before, after = glob[: found.start()], glob[found.end() :]
    return [before + choice.strip() + rest for choice in found[1].split(",") for rest in expand(after)]


@lru_cache(maxsize=4096)
def compiled(globs: tuple[str, ...]) -> PathSpec:
    return PathSpec.from_lines("gitignore", [each.lower() for glob in globs for each in expand(glob)])


def spellings(files: Iterable[str]) -> set[str]:
    """Each file as a repository might name it. An absolute path does not say where that root is."""
    found = set()
    for file in files:
        path = file.strip().replace("\\", "/").lower().removeprefix("./")
        parts = [part for part in path.split("/") if part]
        found |= {"/".join(parts[i:]) for i in range(len(parts))} if ABSOLUTE.match(path) else {path}
    return found


def matches(globs: Iterable[str], files: Iterable[str]) -> bool:
    """`files` come from `spellings`."""
    return any(map(compiled(tuple(globs)).match_file, files))
