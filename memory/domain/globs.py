"""Which globs a rule may carry."""

import re
from collections.abc import Iterable

from governance.errors import Invalid
from governance.text import clean_name
from openmemo.rules.globs import ALTERNATIVES, compiled

MAX_GLOBS = 100
MAX_WILDCARDS = 6  # Matching backtracks, at a cost that grows with each.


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
