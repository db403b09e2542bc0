"""What a project's rules would be better without."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codeindex import references, repositories
from governance.actors import Actor
from governance.text import normalised
from memory.models import Cell, Receipt, RuleSet
from openmemo.rules.outline import own_text

LARGE, LARGEST = 400, 5  # Characters, and rules.


class Advice(NamedTuple):
    title: str
    rows: list[tuple[Cell, str]]


def advice_for(actor: Actor, project: str, own: Sequence[Cell], inherited: Sequence[Cell]) -> list[Advice]:
    dead = references.dead_in(own) if repositories.readable(actor).filter(project=project).exists() else ()
    large = sorted((rule for rule in own if len(rule.content) > LARGE), key=lambda rule: -len(rule.content))
    found = [
        Advice("Dead references", [(rule, f"Not in the code: {', '.join(names)}") for rule, names in dead]),
        Advice("Duplicates", list(_repeats(own, inherited))),
        Advice("Never delivered", [(rule, "") for rule in _undelivered(project, own)] if actor.reads_all else []),
        Advice("The largest", [(rule, f"{len(rule.content):,} characters") for rule in large[:LARGEST]]),
    ]
    return [advice for advice in found if advice.rows]


def _repeats(own: Sequence[Cell], inherited: Sequence[Cell]) -> Iterator[tuple[Cell, str]]:
    """The same words as a rule that holds wherever this one does."""
    earlier: dict[str, list[Cell]] = {}
    for rule in (*inherited, *sorted(own, key=lambda rule: (len(rule.tags), len(rule.paths)))):
        twins = earlier.setdefault(normalised(own_text(rule)), [])
        wider = (twin for twin in twins if {*twin.tags} <= {*rule.tags} and twin.paths in ([], rule.paths))
        if (twin := next(wider, None)) and rule not in inherited:
            yield rule, f"Repeats {'an inherited rule' if twin in inherited else 'another of its rules'}"
        twins.append(rule)


def _undelivered(project: str, own: Sequence[Cell]) -> list[Cell]:
    """Only rules that have had the chance: an agent has worked here since they were written."""
    receipts = Receipt.objects.filter(projects__contains=[project], rules__isnull=False)
    if not (latest := receipts.order_by("-created_at").values_list("created_at", flat=True).first()):
        return []
    sets = RuleSet.objects.filter(cell_ids__overlap=[rule.id for rule in own]).values_list("cell_ids", flat=True)
    delivered = {id for ids in sets for id in ids}
    return [rule for rule in own if rule.id not in delivered and rule.created_at < latest]
