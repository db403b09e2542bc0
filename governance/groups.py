"""Groups of agents. One is emptied, and never deleted: an agent could then take its name, and its access."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db import transaction

from governance import agents, audit
from governance.actors import Actor
from governance.errors import Invalid, Stale
from governance.extensions import AFTER_GROUP_CHANGE
from governance.locks import hold_lock
from governance.models import Agent, Group
from governance.models.history import digest_of
from governance.text import clean_name
from openmemo.rules.tags import fold


@dataclass(frozen=True)
class Saved:
    group: Group
    created: bool
    joined: list[str]
    left: list[str]


def set_members(*, actor: Actor, name: str, members: Iterable[str], basis: str | None = None) -> Saved:
    """Replace a group's members, as an admin. A new name creates the group, or the agent.

    With a `basis`, the group must still be as `basis_of` described it. An empty one means that it must be new.
    """
    with audit.refusals(actor, "group.save"), transaction.atomic():
        actor.require_admin("change groups")
        hold_lock("agents")
        handle = fold(clean_name("name", name))
        if handle == agents.DEFAULT_AGENT or Agent.objects.filter(handle=handle).exists():
            raise Invalid(name="An agent has that name, and tags could not tell them apart.")
        if basis == "" and basis_of(handle):
            raise Invalid(name="A group of that name exists. Choose another name, or edit that group.")
        if basis and basis != basis_of(handle):
            raise Stale("Someone changed this group while you were editing. Compare it with yours, and save again.")
        group, created = Group.objects.get_or_create(handle=handle)
        wanted, present = (
            {agents.ensure_agent(member, actor=actor, field="members") for member in members},
            set(group.members),
        )
        for agent in wanted ^ present:
            agent.groups = sorted({*agent.groups} ^ {handle})
            agent.save(update_fields=["groups"])
        if created or wanted != present:
            for follow_up in AFTER_GROUP_CHANGE.values():
                follow_up()
            audit.record(actor, "group.save", group.id, name=handle, members=sorted(map(str, wanted)))
    return Saved(group, created, sorted(map(str, wanted - present)), sorted(map(str, present - wanted)))


def basis_of(handle: str) -> str:
    """A digest of a group and its members, or "" if there is no such group."""
    group = Group.objects.filter(handle=handle).first()
    return digest_of([handle, list(map(str, group.members))]) if group else ""


def members_by_group() -> dict[str, list[Agent]]:
    found: dict[str, list[Agent]] = {group.handle: [] for group in Group.objects.all()}
    for agent in Agent.objects.exclude(groups=[]):
        for handle in agent.groups:
            found.setdefault(handle, []).append(agent)
    return found
