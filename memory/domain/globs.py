"""Which globs a rule may carry."""

import re
from collections.abc import Iterable

from governance.errors import Invalid
from governance.text import clean_name
from openmemo.rules.globs import ALTERNATIVES, compiled, expand

MAX_GLOBS = 100
MAX_CHOICES = 2500
MAX_WILDCARDS = 6  # Matching backtracks, at a cost that grows with each.


def clean_globs(globs: Iterable[str]) -> tuple[str, ...]:
    cleaned = tuple(sorted({clean_name("paths", glob).removeprefix("./") for glob in globs}))
    if len(cleaned) > MAX_GLOBS:
        raise Invalid(paths=f"May have at most {MAX_GLOBS} globs.")
    for glob in cleaned:
        if not glob.strip("/") or glob.startswith(("!", "#")) or with_slashes(glob) != glob:
            raise Invalid(paths=f"'{glob}' cannot match: use / between folders, and no leading ! or #.")
        choices = expand(glob)
        wildcards = max(len(re.findall(r"\*+", choice)) for choice in choices)
        if wildcards > MAX_WILDCARDS or len(ALTERNATIVES.findall(glob)) > 2:
            raise Invalid(paths=f"'{glob}' may have at most {MAX_WILDCARDS} wildcards and 2 sets of braces.")
        if len(choices) > MAX_CHOICES:
            raise Invalid(paths=f"'{glob}' may stand for at most {MAX_CHOICES:,} globs.")
        if not all(compiled((choice,)).patterns for choice in choices):
            raise Invalid(paths=f"'{glob}' is not a valid glob.")
    return cleaned


def with_slashes(glob: str) -> str:
    """Turn the backslashes between folders into slashes, and keep those that escape, as in `app/\\[id\\]/**`."""
    escapes = re.search(r"/|\\[])}]", glob)
    return re.sub(r"\\(?![][(){}+ ,])" if escapes else r"\\", "/", glob)
