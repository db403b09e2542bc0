"""Rules as an outline, for `rule_outline.html`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from governance import tags
from memory.domain.scopes import audience_of
from memory.models import Cell
from memory.rules import reach
from memory.rules.delivery import precedence
from openmemo.rules import outline

Section = tuple[tuple[str, ...], list[dict[str, Any]], int]  # A scope, its rows, and their tokens.


def in_outline_order(rules: Iterable[Cell]) -> list[Cell]:
    return sorted(outline.in_reading_order(sorted(rules, key=precedence)), key=_scope_of)


def outline_of(rules: Iterable[Cell], *, is_sorted: bool = False) -> list[Section]:
    """Rules that are sorted in some other way make one plain list."""
    scopes: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for scope, within in groupby(rules, lambda rule: () if is_sorted else _scope_of(rule)):
        for step, rule in ((None, rule) for rule in within) if is_sorted else outline.steps(within):
            scopes[scope].append(
                {"step": step, "rule": rule, "tokens": reach.cost(rule), "in_outline": step and rule.layout}
            )
    return [(scope, rows, sum(row["tokens"] for row in rows)) for scope, rows in scopes.items()]


def _scope_of(rule: Cell) -> tuple[str, ...]:
    return (*sorted(tags.within(rule.tags, *tags.RESTRICTING)), *sorted(audience_of(rule)))
