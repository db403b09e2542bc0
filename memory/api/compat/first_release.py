"""What the client of release 0.1.0 is sent. It knows no sections, and writes the rules as a plain list."""

from collections.abc import Sequence
from typing import Any

from rest_framework.request import Request

from memory.domain.imported_source import LABEL
from memory.models import Cell
from openmemo.rules.block import RULES_END, RULES_HEAD, rule_entry, rules_section


def is_first_client(request: Request) -> bool:
    return request.headers.get("User-Agent") == "openmemo-client/0.1.0"


def content_of(rule: Cell) -> str:
    """Return a rule's text with its headings, without which a rule for Go would contradict one for Python."""
    needs_headings = rule.topic and not LABEL.match(rule.content)
    return f"[{' > '.join(rule.topic)}] {rule.content}" if needs_headings else rule.content


def flatten_rules(reply: dict[str, Any], rules: Sequence[Cell]) -> dict[str, Any]:
    """Rewrite a reply's rules as that client writes them, since its hooks find the memories by taking those off."""
    listed = RULES_HEAD + "".join(rule_entry(rule, content_of(rule)) for rule in rules) + RULES_END if rules else ""
    return reply | {
        "rules": [shown | {"content": content_of(rule)} for shown, rule in zip(reply["rules"], rules, strict=True)],
        "block": listed + reply["block"].removeprefix(rules_section(rules)),
    }
