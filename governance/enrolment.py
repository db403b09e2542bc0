"""A person enrols an agent of their own, with a token that works once."""

from datetime import timedelta
from uuid import uuid4

from django.core import signing
from django.db import transaction

from governance import agents, audit, keys
from governance.actors import Actor
from governance.errors import Conflict, Unauthenticated
from governance.locks import hold_lock
from governance.models import Key, Person
from governance.text import clean_name, printable

LIFETIME = timedelta(hours=1)
SALT = "enrolment"
ANOTHER = "Get a new command from the Connect page."


def invite(*, actor: Actor, agent_name: str) -> str:
    with audit.refusals(actor, "agent.enrol"):
        require_available(actor, agent_name)
    return signing.dumps([uuid4().hex, actor.principal.person.pk.hex, clean_name("agent", agent_name)], salt=SALT)


def require_available(actor: Actor, name: str) -> None:
    """A key to an existing agent is a key to its private memory, and to writing in its name."""
    agent = agents.find_agent(name, "agent")
    if name.strip().casefold() == agents.DEFAULT_AGENT or (agent and not keys.answers_for(actor, agent)):
        problem = "That name is taken by an agent that you did not enrol. Choose another."
        raise Conflict(problem, fields={"agent": [problem]})


def enrol(token: str, machine: str = "") -> tuple[Key, str]:
    try:
        key_id, person_id, name = signing.loads(token, salt=SALT, max_age=LIFETIME)
    except signing.SignatureExpired:
        raise Unauthenticated(f"This token has expired. {ANOTHER}", code="expired_token") from None
    except signing.BadSignature:
        raise Unauthenticated(f"This token is not one of this server's. {ANOTHER}", code="unknown_token") from None
    if not (person := Person.objects.filter(pk=person_id, is_active=True).first()):
        raise Unauthenticated("The person who made this token has been deactivated.", code="deactivated")
    actor = Actor.of(person)
    with audit.refusals(actor, "agent.enrol"), transaction.atomic():
        hold_lock("agents")
        if Key.objects.filter(pk=key_id).exists():  # The token names the key that it makes.
            raise Conflict(f"This token has been used. {ANOTHER}", code="used_token")
        require_available(actor, name)
        agent = agents.ensure_agent(name, actor=actor, field="agent")
        agent.responsible = person
        agent.save(update_fields=["responsible"])
        audit.record(actor, "agent.enrol", agent.id, name=agent.name)
        key = Key(id=key_id, kind=Key.Kind.AGENT, principal=agent, label=printable(machine))
        return key, keys.issue(actor, key)
