"""What the client of release 0.1.0 is sent. It knows no sections, and writes the rules as a plain list."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from rest_framework.request import Request

from memory.domain.imported_source import LABEL
from memory.models import Cell
from openmemo.rules.block import RULES_END, RULES_HEAD, marked, rule_entry, rules_section
from openmemo.rules.overrides import note_on


def is_first_client(request: Request) -> bool:
    return request.headers.get("User-Agent") == "openmemo-client/0.1.0"


def content_of(rule: Cell) -> str:
    """Return a rule's text with its headings, without which a rule for Go would contradict one for Python.

    That client knows no exceptions either, so the text says where it holds.
    """
    needs_headings = rule.topic and not LABEL.match(rule.content)
    text = f"[{' > '.join(rule.topic)}] {rule.content}" if needs_headings else rule.content
    return marked(text, rule.scope_note or note_on(rule))


def flatten_rules(reply: dict[str, Any], rules: Sequence[Cell]) -> dict[str, Any]:
    """Rewrite a reply's rules as that client writes them, since its hooks find the memories by taking those off."""
    listed = RULES_HEAD + "".join(map(_entry_of, rules)) + RULES_END if rules else ""
    return reply | {
        "rules": [shown | {"content": content_of(rule)} for shown, rule in zip(reply["rules"], rules, strict=True)],
        "block": listed + reply["block"].removeprefix(rules_section(rules)),
    }


def _entry_of(rule: Cell) -> str:
    unnoted = copy(rule)
    unnoted.scope_note = ""  # It is in the text.
    return rule_entry(unnoted, content_of(rule))
