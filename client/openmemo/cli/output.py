"""Tables for people, and JSON for scripts. Results go to stdout, and everything else to stderr."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import click

from openmemo.errors import OpenMemoError
from openmemo.rules.block import ending_note

AS_JSON = "openmemo.json"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(AS_JSON))


def say(text: str, *, err: bool = False) -> None:
    """Print a text with its control characters escaped. Stored text is anybody's, so it may not drive the terminal."""
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    shown = CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
    click.echo(shown.encode(encoding, "backslashreplace").decode(encoding), err=err)


def warn(text: str) -> None:
    say(f"Warning: {text}", err=True)


def as_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def fail(context: click.Context, error: OpenMemoError, status: int) -> NoReturn:
    if context.meta.get(AS_JSON):
        fields = getattr(error, "fields", None)
        as_json({"error": str(error), "code": error.code} | ({"fields": fields} if fields else {}))
    hint = " Here, add --propose and --reason." if error.code == "locked" else ""
    say(f"Error: {error}{hint}", err=True)
    context.exit(status)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing found.") -> None:
    """Print rows in columns. The last is never cut: a rule's last words may be the ones that matter."""
    lines = [[" ".join(str(value).split()) for value in row] for row in rows]
    if not lines:
        say(empty, err=True)
        return
    widths = [max(map(len, column)) for column in zip(heads, *lines, strict=True)]
    for line in (heads, *lines):
        say("  ".join([*map(str.ljust, line[:-1], widths), line[-1]]).rstrip())


def cells(found: Sequence[Mapping[str, Any]]) -> None:
    def row(cell: Mapping[str, Any]) -> list[str]:
        kind = f"rule, {cell['priority']}" if cell["mandatory"] else cell["collection"]
        tags = " ".join(f"{name}:{value}" for name, values in cell["tags"].items() for value in values)
        source = f"({cell['citation']['text']}) " if cell.get("citation") else ""
        return [
            cell["id"],
            kind,
            tags or "-",
            f"{source}{cell['content']} {cell.get('stale_note') or ending_note(cell)}",
        ]

    if wants_json():
        as_json(found)
    else:
        table(["ID", "KIND", "TAGS", "CONTENT"], map(row, found))
