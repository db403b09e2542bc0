"""Groups of agents. One is emptied, and never deleted: an agent could then take its name, and its access."""

from collections.abc import Iterable

from django.db import transaction

from governance import agents, audit
from governance.actors import Actor
from governance.errors import Invalid
from governance.extensions import AFTER_GROUP_CHANGE
from governance.locks import hold_lock
from governance.models import Agent, Group
from governance.text import clean_name
from openmemo.rules.tags import fold


def set_members(*, actor: Actor, name: str, members: Iterable[str]) -> Group:
    """Replace a group's members, as an admin. A new name creates the group, or the agent."""
    with audit.refusals(actor, "group.save"), transaction.atomic():
        actor.require_admin("change groups")
        hold_lock("agents")
        handle = fold(clean_name("name", name))
        if handle == agents.DEFAULT_AGENT or Agent.objects.filter(handle=handle).exists():
            raise Invalid(name="An agent has that name, and tags could not tell them apart.")
        group = Group.objects.get_or_create(handle=handle)[0]
        wanted = {agents.ensure_agent(member, actor=actor, field="members") for member in members}
        for agent in wanted ^ set(group.members):
            agent.groups = sorted({*agent.groups} ^ {handle})
            agent.save(update_fields=["groups"])
        for follow_up in AFTER_GROUP_CHANGE.values():
            follow_up()
        audit.record(actor, "group.save", group.id, name=handle, members=sorted(agent.name for agent in wanted))
    return group


def members_by_group() -> dict[str, list[Agent]]:
    found: dict[str, list[Agent]] = {group.handle: [] for group in Group.objects.all()}
    for agent in Agent.objects.exclude(groups=[]):
        for handle in agent.groups:
            found.setdefault(handle, []).append(agent)
    return found
