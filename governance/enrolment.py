"""A person enrols an agent of their own, with a token that works once."""

from datetime import timedelta
from uuid import UUID, uuid4

from django.core import signing
from django.db import transaction

from governance import agents, audit, keys
from governance.actors import Actor
from governance.errors import Conflict, Unauthenticated
from governance.extensions import GRANT_CHECKS
from governance.locks import hold_lock
from governance.models import Agent, AuditEvent, Key, Person
from governance.text import clean_name, printable
from openmemo.rules.tags import fold

LIFETIME = timedelta(hours=1)
SALT = "enrolment token"
ANOTHER = "Get a new command from the Connect page."


def invite(*, actor: Actor, agent_name: str) -> str:
    with audit.refusals(actor, "agent.enrol"):
        _require_available(actor, agent_name)
    person, name = actor.principal.person, clean_name("agent", agent_name)
    return signing.dumps([uuid4().hex, person.pk.hex, _times_deactivated(person), name], salt=SALT)


def _times_deactivated(person: Person) -> int:
    return AuditEvent.objects.filter(
        action="person.update", subject_id=person.principal_id, details__active=False
    ).count()


def _require_available(actor: Actor, name: str) -> None:
    """A key to an existing agent is a key to its private memory, and to writing in its name."""
    agent = agents.find_agent(name, "agent")
    if name.strip().casefold() == agents.DEFAULT_AGENT or (agent and not keys.is_responsible_for(actor, agent)):
        problem = "That name is taken by an agent that you did not enrol. Choose another."
    elif actor.role == "admin":
        return
    elif agent and _revoked_by_another(actor, agent):
        problem = "An admin revoked this agent's key, so only an admin can give it another."
    elif not agent and any(has_grants(fold(name)) for has_grants in GRANT_CHECKS.values()):
        problem = "Entries are already addressed to an agent of that name, so only an admin can enrol it."
    else:
        return
    raise Conflict(problem, fields={"agent": [problem]})


def _revoked_by_another(actor: Actor, agent: Agent) -> bool:
    revocations = AuditEvent.objects.filter(action="key.revoke", refusal="", subject_id__in=agent.keys.values("pk"))
    return revocations.exclude(actor=actor.principal).exists()


def enrol(token: str, machine: str = "") -> tuple[Key, str]:
    try:
        key_id, person_id, deactivations, name = signing.loads(token, salt=SALT, max_age=LIFETIME)
    except signing.SignatureExpired:
        raise Unauthenticated(f"This token has expired. {ANOTHER}", code="expired_token") from None
    except signing.BadSignature:
        raise Unauthenticated(f"This token is not one of this server's. {ANOTHER}", code="unknown_token") from None
    person = Person.objects.filter(pk=person_id, is_active=True).first()
    if not person or _times_deactivated(person) != deactivations:
        raise Unauthenticated("The person who made this token has been deactivated.", code="deactivated")
    actor = Actor.of(person)
    with audit.refusals(actor, "agent.enrol"), transaction.atomic():
        hold_lock("agents")
        if Key.objects.filter(pk=key_id).exists():  # The token names the key that it makes.
            raise Conflict(f"This token has been used. {ANOTHER}", code="used_token")
        _require_available(actor, name)
        agent = agents.ensure_agent(name, actor=actor, field="agent")
        agent.responsible = person
        agent.save(update_fields=["responsible"])
        audit.record(actor, "agent.enrol", agent.id, name=agent.name)
        key = Key(id=UUID(key_id), kind=Key.Kind.AGENT, principal=agent, label=printable(machine))
        return key, keys.issue(actor, key)
