"""A call's text as it is kept in a violation."""

import re

from openmemo.secret_detection import MASK, credentials_in
from openmemo.shell.script import read_script

LONGEST, CUT = 20_000, " […]"
MOST_REREADINGS = 20

# A command line names a secret by its place, so there a plain word is one too. A variable's name is not.
WORD = r"pass(?:w(?:or)?d|phrase)?|_pwd|token|(?<=\w)[_-]secret|(?:api|access|private|secret)[_-]?key"
ITS_PLACE = r"(?i:[_-](?:file|path|dir|url|name|id|stdin|ttl|limit|count)\b)"
NAME = rf"[\w.-]{{0,40}}?(?i:{WORD})(?!{ITS_PLACE})(?:[_-]\w{{1,20}})?"
VARIABLE = rf"[A-Z_]{{0,40}}?(?:_KEY|SECRET|_AUTH)(?!{ITS_PLACE})(?:_[A-Z]{{1,20}})?"
VALUE = r"""(?:"(?!\$)((?:[^"$`\n]|\$(?!\())+)"|'([^'\n]+)'|([^\s"'$`;&|<>()\\-][^\s"'`;&|<>()]*))"""
GAP, LATER = r"(?: |\\\n)+", r"(?:[^\n;&|]|(?<=\\)\n){0,1000}?\s"
IN_COMMANDS = (
    rf"(?<![\w.-])(?:{NAME}|{VARIABLE})={VALUE}",
    rf"(?<![\w.-])(?:--?(?!no-)|set |--secret ){NAME}{GAP}{VALUE}",
    rf"\b(?:mysql\w*|mariadb|login|sshpass)\b{LATER}-p{VALUE}",
    rf"\b(?:sshpass|login|mongo\w*|redis-cli|sqlcmd)\b{LATER}-[paP]{GAP}{VALUE}",
    rf"\b(?:gh secret set\b{LATER}(?:--body|-b)|vault login){GAP}{VALUE}",
    rf"\b(?:echo|printf){GAP}{VALUE} *\|{LATER}--(?:password-stdin|with-token)",
    rf"""\bcurl\b{LATER}(?:-u|--user) *["']?[^\s:"']+:([^\s"'$`;&|]+)""",
    r"""(?i)(?:authorization: *\w+|(?:(?:api|auth)-?key|token|cookie): ) *([^\s"'$`;&|]+)""",
    rf"""(?<![\w.-])(?:{NAME}|secret)\\?": *\\?"([^"\\\n$]+)""",
    r"""(?i)\b(?:password|identified by) +'([^'\n]+)'""",
    r"""(?<![\w-])pass:([^\s"'$`;&|]+)""",
)


def recorded_form(detail: str) -> str:
    """Masked, and then cut if it is long: half a secret would no longer be recognised."""
    text = masked_command(detail[: LONGEST + 1000])
    return text[:LONGEST] + CUT if len(text) > LONGEST else text


def is_whole(recorded: str) -> bool:
    return len(recorded) <= LONGEST


def masked_command(command: str) -> str:
    """Mask a command's passwords and tokens, and nothing that would run: a reviewer allows what this shows."""
    matches = (found for pattern in IN_COMMANDS for found in re.finditer(pattern, command))
    spans = [*(span for span, _ in credentials_in(command)), *(found.span(found.lastindex or 0) for found in matches)]
    text, rereadings = command, 0
    for start, end in spans:
        hidden = text[:start] + MASK * (end - start) + text[end:]
        if re.search(r"""[\s"'`;&|<>()]""", text[start:end]):  # The quote before it may be one that closes.
            rereadings += 1
            if rereadings > MOST_REREADINGS or _shape_of(hidden) != _shape_of(text):
                continue
        text = hidden
    return text


def _shape_of(script: str) -> list[tuple[str, int]]:
    return [("".join(command.words[:1]), len(command.words)) for command in read_script(script).commands]
