"""Which guards a rule may carry."""

import re
from collections.abc import Iterable
from typing import Any

from governance.errors import Invalid
from governance.secret_detection import refuse_credentials
from governance.text import printable
from memory.domain.globs import clean_globs
from openmemo.guards import patterns
from openmemo.guards.form import ACTIONS, KINDS, Guard, as_line

MAX_GUARDS, MAX_PATTERN = 50, 300
FORM = 'Each has one of command, path and tool, and an action: {"command": "terraform destroy", "action": "deny"}.'


def clean_guards(guards: Iterable[Any]) -> tuple[Guard, ...]:
    """Return them in the order given, each once. Raises Invalid."""
    cleaned = {as_line(guard): guard for guard in map(_cleaned, guards)}
    if len(cleaned) > MAX_GUARDS:
        raise Invalid(guards=f"A rule may have at most {MAX_GUARDS} guards.")
    return tuple(cleaned.values())


def _cleaned(guard: Any) -> Guard:
    kinds = [name for name in guard if name != "action"] if isinstance(guard, dict) else []
    if len(kinds) != 1 or kinds[0] not in KINDS or not isinstance(guard[kinds[0]], str):
        raise Invalid(guards=FORM)
    kind, pattern = kinds[0], guard[kinds[0]].strip()
    if guard.get("action") not in ACTIONS:
        raise Invalid(guards=f"The action must be one of: {', '.join(ACTIONS)}.")
    if not pattern or len(pattern) > MAX_PATTERN or not pattern.isprintable():
        raise Invalid(guards=f"A {kind} must be one line of plain text, of 1 to {MAX_PATTERN} characters.")
    refuse_credentials(pattern, "guards")
    try:
        if kind == "command":
            patterns.parsed(pattern)
        elif kind == "path":
            if pattern[0] in "\"'`$":
                raise ValueError("Write the glob bare, with no quotes around it, and ~ for the home folder.")
            [pattern] = clean_globs([pattern])
        elif re.search(r"[(|]", pattern):
            raise ValueError("It must be one tool's name, with * for any part. For a command, use a command guard.")
    except ValueError as error:
        raise Invalid(guards=f"'{printable(pattern)}' is no {kind} pattern. {error}") from None
    except Invalid as error:
        raise Invalid(guards=error.fields["paths"]) from None
    return {kind: pattern, "action": guard["action"]}
