"""Path triggers: globs as in .gitignore, plus `{a,b}` alternatives. Where one can be read two ways, both match."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product
from typing import TYPE_CHECKING

from openmemo.rules.paths import ABSOLUTE as ABSOLUTE
from openmemo.rules.paths import spellings as spellings

if TYPE_CHECKING:
    from pathspec import PathSpec

ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
SPACED_CHOICE = re.compile(r"\s*,\s*|(?<=\{)\s+|\s+(?=\})")
SINGLE_CHOICE = re.compile(r"(?<!\\)\{([^{},.]+|\.[^{},.]+)\}")
BRACKET = re.compile(r"\\?([][])")
# A slash counts only between two plain names. Elsewhere it may anchor the glob, or belong to a `**`.
NOT_LITERAL = re.compile(r"\[.*\]|[*?\\]|(?<![\w-])/|/(?![\w-])")
MOST_EXPANSIONS, MOST_READINGS = 10_000, 32


def expand(glob: str) -> list[str]:
    """Return the globs that one stands for. Commas separate globs, inside braces or not."""
    if not {"{", ","} & set(glob):
        return [glob]
    import bracex  # Not at the top, for a hook's sake.

    choices = SINGLE_CHOICE.sub(r"\1", SPACED_CHOICE.sub(lambda found: found[0].strip(), glob))
    try:
        expanded = bracex.expand(f"{{{choices},}}", keep_escapes=True, limit=MOST_EXPANSIONS)
    except bracex.ExpansionLimitException:
        return [glob]
    # An exclusion is left out: an extra rule costs tokens, and a missing one costs more.
    return [choice for choice in dict.fromkeys(expanded) if choice and not choice.startswith("!")] or [glob]


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


def _readings(glob: str) -> Iterator[str]:
    """`[id]` is a set of letters to a shell and a folder to a web framework. Braces and commas can be names too."""
    for choice in dict.fromkeys([*expand(glob), glob]):
        parts = folded(choice).removeprefix("./").split("/")
        as_sets = [part if "[[" not in part else BRACKET.sub(r"\\\1", part) for part in parts]  # As in [[...slug]].
        ways = [dict.fromkeys([BRACKET.sub(r"\\\1", part), part]) for part in as_sets]
        yield "/".join(as_sets)
        yield from map("/".join, islice(product(*ways), MOST_READINGS))


@lru_cache(maxsize=4096)
def compiled(globs: tuple[str, ...]) -> "PathSpec":
    """A reading that is no valid glob is left out."""
    from pathspec import PathSpec

    patterns = []
    for reading in dict.fromkeys(reading for glob in globs for reading in _readings(glob)):
        with suppress(ValueError, re.error):
            patterns += [found for found in PathSpec.from_lines("gitignore", [reading]).patterns if found.include]
    return PathSpec(patterns)


@lru_cache(maxsize=4096)
def _literals(globs: tuple[str, ...]) -> set[str]:
    """Every match holds one of these, and they are far quicker to look for."""
    if len(globs) == 1 and not {*globs[0]} & {*"{,[]\\"}:  # The usual glob, which has one reading.
        return {max(NOT_LITERAL.split(folded(globs[0]).removeprefix("./").strip()), key=len)}
    return {max(NOT_LITERAL.split(reading.strip()), key=len) for glob in globs for reading in _readings(glob)}


def matches(globs: Iterable[str], files: Iterable[str]) -> bool:
    """Whether any of the files matches the globs. `files` come from `spellings`."""
    globs, files = tuple(globs), frozenset(files)
    literals = [literal for literal in _literals(globs) if literal in _joined(files)]
    return any(compiled(globs).match_file(file) for literal in literals for file in files if literal in file)


@lru_cache(maxsize=4)
def _joined(files: frozenset[str]) -> str:
    """One task's files meet every rule's globs, and one search rules most of those out."""
    return "\n".join(files)
