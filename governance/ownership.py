"""Owners: the people who alone, with admins, change a project's rules and decide their reviews."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db import transaction
from django.db.models import Q, QuerySet

from governance import audit, tags
from governance.actors import Actor
from governance.errors import Forbidden, Invalid
from governance.extensions import OWNED_ENTRIES
from governance.locks import hold_lock
from governance.models import Person, Principal, Project, Review, Role
from governance.text import clean_name
from openmemo.rules.tags import fold

MAX_OWNERS = 50


class Owners(NamedTuple):
    """Any one of them can speak for what they own."""

    of: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"an owner of {self.of} ({', '.join(self.names)})"

    def include(self, name: str) -> bool:
        return fold(name) in map(fold, self.names)


class OwnedEntries(Protocol):
    def owners_of(self, ids: Collection[UUID]) -> Mapping[UUID, list[Owners]]: ...

    def any_named(self) -> bool:
        """Whether any entry names owners of its own."""

    def owned_by(self, name: str, projects: Collection[str]) -> QuerySet[Any, Any]:
        """The ids of the entries that name this person, or name nobody and are in one of their projects."""


def clean_owners(names: Iterable[str]) -> tuple[str, ...]:
    cleaned = {fold(name): name for name in (clean_name("owners", name, 150) for name in names)}
    if len(cleaned) > MAX_OWNERS:
        raise Invalid(owners=f"May name at most {MAX_OWNERS} people.")
    return tuple(cleaned[handle] for handle in sorted(cleaned))


def require_reviewers(names: Collection[str]) -> dict[str, str]:
    """Raise Invalid unless each can decide reviews. Returns their names as they spell them, by handle."""
    able = Person.objects.reviewers()
    found = dict(able.filter(principal__handle__in=map(fold, names)).values_list("principal__handle", "name"))
    if unknown := sorted(name for name in names if fold(name) not in found):
        raise Invalid(owners=f"An owner must be an active reviewer or admin, and {', '.join(unknown)} is none.")
    return found


def of_projects(names: Collection[str]) -> dict[str, Owners]:
    """The owners of those that have any."""
    owned = Project.objects.filter(name__in=names).exclude(owners=[]).order_by("name")
    return {project.name: Owners(f"the project {project.name}", tuple(project.owners)) for project in owned}


def of_reviews(reviews: Sequence[Review]) -> list[list[Owners]]:
    """For each review, the owners of the rules that are at stake in it."""
    at_stake = [(review.subject_id, *review.rule_ids) for review in reviews]  # Its subject may have become a rule.
    owners = OWNED_ENTRIES["rules"].owners_of({id for ids in at_stake for id in ids})
    return [list(dict.fromkeys(group for id in ids for group in owners.get(id, ()))) for ids in at_stake]


def names_in(groups: Iterable[Owners]) -> list[str]:
    return list(dict.fromkeys(name for owners in groups for name in owners.names))


def any_owners() -> bool:
    return Project.objects.exclude(owners=[]).exists() or OWNED_ENTRIES["rules"].any_named()


def is_bound(actor: Actor) -> bool:
    """Admins pass all owners. So does a sync, whose key one gave. Agents and members change no rule anyway."""
    return actor.role == Role.REVIEWER and not actor.is_sync


def lacking(actor: Actor, needed: Iterable[Owners]) -> list[Owners]:
    return [owners for owners in needed if is_bound(actor) and not owners.include(actor.principal.name)]


def refusal(needed: Iterable[Owners], doing: str, instead: str = "") -> Forbidden:
    return Forbidden(f"Only {', '.join(map(str, needed))} or an admin can {doing}. {instead}".strip(), code="not_owner")


def projects_of(person: Principal) -> list[str]:
    owned = Project.objects.exclude(owners=[]).order_by("name")
    return [project.name for project in owned if person.handle in map(fold, project.owners)]


def routed_to(person: Principal) -> Q:
    """The reviews that are a person's own: assigned to them, or about a project or a rule of theirs."""
    projects = projects_of(person)
    rules = ArraySubquery(OWNED_ENTRIES["rules"].owned_by(person.name, projects))
    about_others = Q(rule_ids=[], scope__overlap=[f"project:{name}" for name in projects])
    return Q(assignee=person) | Q(rule_ids__overlap=rules) | about_others


def require_project_owner(actor: Actor, name: str, doing: str) -> None:
    """While a project has no owners, it is the admins'."""
    if not (owners := of_projects([name]).get(name)):
        actor.require_admin(f"{doing} for a project that has no owners")
    elif not actor.can_review or lacking(actor, [owners]):
        raise refusal([owners], doing)


def project_name(given: str, field: str = "project") -> str:
    """Return the name as its tag spells it. Raises Invalid."""
    return tags.make("project", given, field).partition(":")[2]


def set_owners(*, actor: Actor, project: str, names: Iterable[str]) -> bool:
    """Name a project's owners, as an admin or one of them. Returns whether that changed anything."""
    with audit.refusals(actor, "project.owners"), transaction.atomic():
        hold_lock("projects")
        require_project_owner(actor, name := project_name(project), "name owners")
        row, wanted = Project.objects.get_or_create(name=name)[0], clean_owners(names)
        known = {fold(name): name for name in row.owners}  # One who has left since may stay on the list.
        known |= require_reviewers([name for name in wanted if fold(name) not in known])
        if (owners := [known[fold(name)] for name in wanted]) == row.owners:
            return False
        row.owners = owners
        row.save()
        audit.record(actor, "project.owners", row.id, project=row.name, owners=owners)
    return True
