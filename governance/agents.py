from django.db import transaction
from django.db.models import Q

from governance import audit
from governance.actors import Actor
from governance.errors import Conflict, Invalid
from governance.locks import hold_lock
from governance.models import Agent, Group, Key, Principal
from governance.sql import Select
from governance.text import clean_name
from openmemo.rules.tags import fold

DEFAULT_AGENT = "default"
AGENTS = Select(Agent)


def find_agent(name: str, field: str = "agent_id") -> Agent | None:
    name = clean_name(field, name)
    agent = next(iter(AGENTS.where("kind = 'agent' AND handle = %s", fold(name))), None)
    if agent and agent.name != name:
        raise Invalid(**{field: "Differs only in case from an existing agent's id. Tags could not tell them apart."})
    return agent


def principal_filter(field: str, name: str | None) -> Q:
    """Filter by the name's ids: in a join the planner cannot tell a quiet agent from a busy one, and reads all."""
    found = Principal.objects.filter(handle=fold(name or "")).values_list("id", flat=True)
    return Q(**{f"{field}__in": list(found)}) if name else Q()


def unsaved_agent(name: str, field: str = "agent_id") -> Agent:
    name = clean_name(field, name)
    return Agent(kind=Principal.Kind.AGENT, name=name, handle=fold(name))


def ensure_agent(name: str, *, actor: Actor | None = None, key: Key | None = None, field: str = "agent_id") -> Agent:
    """Return the agent of this name, creating it when an admin or an any-agent `key` first names it."""
    if agent := find_agent(name, field):
        return agent
    with transaction.atomic():
        hold_lock("agents")
        if not (agent := find_agent(name, field)):
            agent = unsaved_agent(name, field)
            if Group.objects.filter(handle=agent.handle).exists():
                raise Invalid(**{field: "A group has that name, and tags could not tell them apart."})
            agent.save(force_insert=True)
            audit.record(actor or Actor(agent, key=key), "agent.create", agent.id, name=agent.name)
    return agent


def create_agent(*, actor: Actor, name: str, description: str = "") -> Agent:
    with audit.refusals(actor, "agent.create"), transaction.atomic():
        actor.require_admin("create agents")
        if find_agent(name, "name"):
            raise Conflict("An agent of that name exists.", fields={"name": ["An agent of that name exists."]})
        agent = ensure_agent(name, actor=actor, field="name")
        agent.description = description
        agent.save(update_fields=["description"])
    return agent


def update_agent(*, actor: Actor, agent: Agent, description: str, is_active: bool) -> None:
    """Change an agent, as an admin. One that is not active is refused, whichever key it comes with."""
    with audit.refusals(actor, "agent.update", agent.id), transaction.atomic():
        actor.require_admin("change agents")
        agent.description, agent.is_active = description, is_active
        agent.save(update_fields=["description", "is_active"])
        audit.record(actor, "agent.update", agent.id, name=agent.name, active=is_active)
