"""Fitting a briefing into a host's size cap."""

import json
import shlex
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from openmemo.governed import notice
from openmemo.rulebook import Rule
from openmemo.rules.block import marked, notes_of, rules_section
from openmemo.rules.outline import in_reading_order, own_text
from openmemo.rules.tags import to_mapping

T = TypeVar("T")
LONGEST_TASK, FRAME = 600, 200


class Composed(NamedTuple):
    text: str
    rules: list[Rule]
    notices: list[str]


def size(text: str) -> int:
    """As JavaScript counts, which is never less than Python does."""
    return len(text.encode("utf-16-le", "replace")) // 2


def compose(
    notices: Sequence[str], rules: Sequence[Rule], extras: Sequence[str], cap: int | None, how: str = ""
) -> Composed:
    """Each part is whole or absent. Rules come in order of need, and nothing but the first notice displaces one."""
    head, room = "", float("inf") if cap is None else cap
    kept_notices = fitting(notices[:1], room)
    room -= size("".join(kept_notices))
    kept = list(rules)
    if size(rules_section(rules)) > room:
        room -= size(overflow(len(rules), len(rules), how))
        kept = _fitting_rules(rules, room)
        head = overflow(len(rules) - len(kept), len(rules), how)
    room -= size(rules_section(kept))
    kept_notices += (more := fitting(notices[1:], room))
    room -= size("".join(more))
    return Composed("".join([head, *kept_notices, rules_section(kept), *fitting(extras, room)]), kept, kept_notices)


def compose_parts(
    notices: Sequence[str], rules: Sequence[Rule], extras: Sequence[str], cap: int | None, most: int, how: str = ""
) -> list[Composed]:
    """As `compose`, in up to `most` values of which each keeps to the cap. A host may put them in any order."""
    if cap is None or most == 1:
        return [compose(notices, rules, extras, cap, how)]
    ordered = rules if size(rules_section(rules)) > cap * (most - 1) else in_reading_order(rules)
    left = [piece for rule in ordered for piece in _pieces(rule, cap)]
    parts: list[Composed] = []
    while left and len(parts) < most - 1:
        fit = bisect_right(range(len(left)), cap, key=lambda last: size(rules_section(left[: last + 1])))
        kept, left = left[: max(fit, 1)], left[max(fit, 1) :]
        parts.append(Composed(rules_section(kept), kept, []))
    last = compose(notices, left, extras, cap, how)
    unsent = {rule.id for rule in left if rule not in last.rules}
    if parts and size(parts[-1].text + last.text) <= cap:
        before = parts.pop()
        last = Composed(before.text + last.text, [*before.rules, *last.rules], last.notices)
    return [part._replace(rules=[rule for rule in part.rules if rule.id not in unsent]) for part in [*parts, last]]


def _pieces(rule: Rule, cap: int) -> list[Rule]:
    """A rule that no value can hold, cut up."""
    if size(rules_section([rule])) <= cap:
        return [rule]
    text = marked(rule.content, notes_of(rule))
    length = (cap - FRAME) // (1 if size(text) == len(text) else 2)
    starts = range(0, len(text), length)
    labelled = (f"(One rule, part {n} of {len(starts)}) {text[i : i + length]}" for n, i in enumerate(starts, 1))
    return [rule._replace(content=piece, stale_note="", scope_note="", layout=None) for piece in labelled]


def fitting(parts: Sequence[T], room: float, text_of: Callable[[T], str] = str) -> list[T]:
    kept = []
    for part in parts:
        if (needed := size(text_of(part))) <= room:
            kept.append(part)
            room -= needed
    return kept


def _fitting_rules(rules: Sequence[Rule], room: float) -> list[Rule]:
    """What a rule costs depends on the headings that the others have paid for."""
    kept: list[Rule] = []
    used = 0
    for rule in rules:
        if used + size(own_text(rule)) <= room and (needed := size(rules_section([*kept, rule]))) <= room:
            kept, used = [*kept, rule], needed
    return kept


def overflow(missing: int, total: int, how: str) -> str:
    return notice(
        f"{missing} of the {total} rules that apply do not fit in this host's size cap. Critical ones come first. "
        f"The rest bind you too, so fetch them before you act. {how}".strip()
    )


def how_to_fetch(agent: str, tags: Sequence[str], paths: Sequence[str]) -> str:
    """With the very tags and paths that selected the rules, unless they would crowd the rules out."""
    command = ["openmemo", "context", "--budget", "0", "--agent", agent]
    task = json.dumps({"tags": to_mapping(tags), "files": paths}, ensure_ascii=False)
    if size(task) > LONGEST_TASK:
        return f"Call the tool memory_rules with your task and files, or run `{shlex.join(command)} --text TASK`."
    command += ["--tags", json.dumps(to_mapping(tags), ensure_ascii=False), *(f"--files={path}" for path in paths)]
    return f"Call the tool memory_rules with {task}, or run `{shlex.join(command)}`."
