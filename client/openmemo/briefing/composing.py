"""Fitting a briefing into a host's size cap."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from openmemo.governed import notice
from openmemo.rulebook import Rule
from openmemo.rules.block import RULES_END, RULES_HEAD, rule_entry, rules_section

T = TypeVar("T")


class Composed(NamedTuple):
    text: str
    rules: list[Rule]
    notices: list[str]


def size(text: str) -> int:
    """As JavaScript counts, which is never less than Python does."""
    return len(text.encode("utf-16-le", "replace")) // 2


def compose(notices: Sequence[str], rules: Sequence[Rule], extras: Sequence[str], cap: int | None) -> Composed:
    """Each part is whole or absent. Rules come in order of need, and nothing but the first notice displaces one."""
    head, room = "", float("inf") if cap is None else cap
    kept_notices = fitting(notices[:1], room)
    room -= size("".join(kept_notices))
    kept = list(rules)
    if size(rules_section(rules)) > room:
        room -= size(overflow(len(rules), len(rules)))
        kept = fitting(rules, room - size(RULES_HEAD + RULES_END), rule_entry)
        head = overflow(len(rules) - len(kept), len(rules))
    room -= size(rules_section(kept))
    kept_notices += (more := fitting(notices[1:], room))
    room -= size("".join(more))
    return Composed("".join([head, *kept_notices, rules_section(kept), *fitting(extras, room)]), kept, kept_notices)


def fitting(parts: Sequence[T], room: float, text_of: Callable[[T], str] = str) -> list[T]:
    kept = []
    for part in parts:
        if (needed := size(text_of(part))) <= room:
            kept.append(part)
            room -= needed
    return kept


def overflow(missing: int, total: int) -> str:
    return notice(
        f"{missing} of the {total} rules that apply do not fit in this host's size cap. Critical ones come first. "
        "The rest bind you too: before you act, fetch them all by calling the tool memory_rules with your task, "
        "or by running `openmemo context --budget 0 --text TASK`."
    )
