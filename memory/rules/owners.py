"""Who owns a rule: the people that it names, or else the owners of each of its projects, or else who granted it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from governance import ownership, tags
from governance.actors import Actor
from governance.ownership import Owners
from memory.domain.state import CellState, Status
from memory.models import Cell

# What a proposal says of its owners does not count, or it could choose who decides on it.
UNAPPROVED = (Status.HELD, Status.QUARANTINED, Status.REJECTED)


def owners_of(rules: Iterable[Any]) -> list[list[Owners]]:
    """For each rule, as a cell or a state."""
    rules = list(rules)
    return [
        named or (granting(rule) if rule.mandatory and rule.status not in UNAPPROVED else [])
        for rule, named in zip(rules, _named_for(rules), strict=True)
    ]


def _named_for(rules: list[Any]) -> list[list[Owners]]:
    projects = ownership.of_projects({name for rule in rules for name in tags.values(rule.tags, "project")})

    def of(rule: Any) -> list[Owners]:
        if rule.owners and rule.status not in UNAPPROVED:
            return [Owners("the rule", tuple(rule.owners))]
        return [projects[name] for name in tags.values(rule.tags, "project") if name in projects]

    return [of(rule) if rule.mandatory else [] for rule in rules]


def needed_for(new: CellState, old: CellState | None = None) -> list[Owners]:
    """The rule's owners, and those of each project in which it comes into force."""
    own = owners_of([old])[0] if old else []
    # One that was not in force may name owners whom nobody ever approved.
    stays = old is not None and old.mandatory and (old.in_force or not new.in_force)
    entered = {*tags.values(new.tags, "project")} - {*tags.values(old.tags if old and stays else (), "project")}
    return list(dict.fromkeys([*own, *ownership.of_projects(entered if new.mandatory else ()).values()]))


def granting(exception: Any) -> list[Owners]:
    """The owners of the rules that it overrides."""
    general = list(Cell.objects.filter(pk__in=exception.overrides)) if exception.overrides else []
    return list(dict.fromkeys(owners for found in _named_for(general) for owners in found))


def missing_for(actor: Actor, new: CellState, old: CellState | None = None) -> list[Owners]:
    """The owners who are needed for this change, and whom the actor is not among."""
    if not (ownership.is_bound(actor) and (missing := ownership.lacking(actor, needed_for(new, old)))):
        return []
    if old and old.overrides and new.status == Status.DELETED:  # Whoever can grant an exception can end it.
        return [] if any(owners.include(actor.principal.name) for owners in granting(old)) else missing
    return missing


def may_change(actor: Actor, cell: Cell, *, deleting: bool = False) -> bool:
    """Otherwise a person can only propose it."""
    state = replace(cell.state, status=Status.DELETED) if deleting else cell.state
    return actor.can_review and not missing_for(actor, state, cell.state)


def require_owner(actor: Actor, new: CellState, old: CellState) -> None:
    if missing := missing_for(actor, new, old):
        raise ownership.refusal(missing, "make this change", "Propose it instead.")


class OwnedRules:
    def owners_of(self, ids: Collection[UUID]) -> Mapping[UUID, list[Owners]]:
        columns = ("id", "tags", "owners", "status", "mandatory", "overrides")
        rows = list(Cell.objects.filter(pk__in=ids).values_list(*columns, named=True))
        return {row.id: [*owners, *granting(row)] for row, owners in zip(rows, _named_for(rows), strict=True)}

    def any_named(self) -> bool:
        return Cell.objects.filter(owners__isnull=False).exists()

    def owned_by(self, name: str, projects: Collection[str]) -> QuerySet[Any, Any]:
        named = Cell.objects.filter(owners__isnull=False).exclude(status__in=UNAPPROVED).values_list("id", "owners")
        own = [id for id, names in named if Owners("", tuple(names or ())).include(name)]
        in_projects = Q(mandatory=True, scope__overlap=[f"project:{project}" for project in projects])
        unnamed = Q(owners__isnull=True) | Q(status__in=UNAPPROVED)
        return Cell.objects.filter(Q(pk__in=own) | in_projects & unnamed).values("pk")
