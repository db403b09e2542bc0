"""API keys: issuing them, and turning one into an Actor."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance import agents, audit, ownership, tags
from governance.actors import Actor, system_principal
from governance.errors import Forbidden, Invalid, NotFound, OverShare, Refusal, Unauthenticated
from governance.locks import hold_lock
from governance.models import Agent, AuditEvent, Key, KeyUsage, Person, Principal, ReservedName, Visibility
from governance.sql import Select, fetch
from governance.text import clean_name
from openmemo.credentials import PERSONAL_PREFIX

PREFIX_LENGTH = 11
KEYS = Select(Key, "principal")
NEEDS_OWN_KEY = (
    "SELECT FROM governance_key k JOIN governance_principal p ON p.id = k.principal_id "
    "WHERE p.kind = 'agent' AND p.handle = %s UNION ALL SELECT FROM governance_reservedname WHERE handle = %s LIMIT 1"
)
REFUSALS_A_MINUTE = 60
COUNT_REFUSAL = """
    INSERT INTO governance_refusedkey AS seen (key_id, calls, this_minute, last_call_at) VALUES (%s, 1, 1, now())
    ON CONFLICT (key_id) DO UPDATE SET calls = seen.calls + 1, last_call_at = now(), this_minute = CASE
        WHEN seen.last_call_at >= date_trunc('minute', now()) THEN seen.this_minute + 1 ELSE 1 END
    RETURNING this_minute
"""


def digest(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(
    *,
    actor: Actor,
    agent_name: str | None = None,
    person: Person | None = None,
    sync: str | None = None,
    label: str = "",
    projects: Iterable[str] = (),
    fixed_tags: Iterable[str] = (),
    default_visibility: str = "",
    expires_at: datetime | None = None,
    manages_end_users: bool = False,
) -> tuple[Key, str]:
    """Create a key, and return it with its secret. With no agent, person or project to `sync`, it is for any agent."""
    with audit.refusals(actor, "key.create"), transaction.atomic():
        actor.require_admin("create keys")
        key = Key(
            kind=Key.Kind.ANY_AGENT,
            label=clean_name("label", label) if label.strip() else "",
            projects=tags.values(tags.parse((f"project:{name}" for name in projects), "projects"), "project"),
            fixed_tags=list(tags.parse(fixed_tags, "fixed_tags")),
            default_visibility=default_visibility,
            expires_at=expires_at,
            manages_end_users=manages_end_users,
        )
        if sync is not None:
            if key.projects or key.fixed_tags or default_visibility:
                raise Invalid(sync="A sync key is for its one project, and takes no other limit or default.")
            key.kind, key.projects = Key.Kind.SYNC, [ownership.project_name(sync, "sync")]
            key.principal = system_principal(f"git sync of {key.projects[0]}"[:200])
        elif person:
            key.kind, key.principal = Key.Kind.PERSONAL, person.principal
        elif agent_name is not None:
            key.kind, key.principal = Key.Kind.AGENT, agents.ensure_agent(agent_name, actor=actor, field="agent")
        return key, issue(actor, key)


def issue(actor: Actor, key: Key) -> str:
    """Save a key, and return its secret. The caller has checked that the actor may."""
    _check_options(key)
    secret = (PERSONAL_PREFIX if key.kind == Key.Kind.PERSONAL else "om_") + secrets.token_hex(32)
    key.prefix, key.digest, key.created_by = secret[:PREFIX_LENGTH], digest(secret), actor.principal
    key.save(force_insert=True)
    rights = {"manages_end_users": True} if key.manages_end_users else {}
    audit.record(actor, "key.create", key.id, None, prefix=key.prefix, holder=key.holder, **rights)
    return secret


def _check_options(key: Key) -> None:
    if key.kind == Key.Kind.PERSONAL and key.projects:
        raise Invalid(projects="People read every project, so a personal key cannot be limited.")
    if key.manages_end_users and (key.projects or key.kind == Key.Kind.PERSONAL):
        raise Invalid(manages_end_users="Only an agent's key that is not limited to projects can have this right.")
    if tags.within(key.fixed_tags, *tags.NAMING_AGENTS):
        raise Invalid(fixed_tags="A context cannot be given agent, audience or editors.")
    if key.projects and set(tags.values(key.fixed_tags, "project")) - set(key.projects):
        raise Invalid(fixed_tags="Names a project that the key may not use.")
    if key.default_visibility not in ("", Visibility.PRIVATE, Visibility.SHARED):
        raise Invalid(default_visibility="Must be private or shared.")
    if key.state == "expired":
        raise Invalid(expires_at="Must be in the future.")


def find_key(prefix: str) -> Key:
    found = list(Key.objects.filter(prefix=clean_name("key", prefix)[:PREFIX_LENGTH]))
    if len(found) != 1:
        raise NotFound("No single key starts with that. `openmemo key list` shows them all.")
    return found[0]


def usage_by_agents() -> QuerySet[KeyUsage]:
    """It is empty until an agent has connected."""
    return KeyUsage.objects.exclude(key__kind__in=[Key.Kind.PERSONAL, Key.Kind.SYNC])


def is_responsible_for(actor: Actor, agent: Principal | None) -> bool:
    return bool(actor.is_person and agent and agent.responsible and agent.responsible.principal == actor.principal)


def revoke_key(*, actor: Actor, key: Key) -> bool:
    """Revoke a key, and return False if it was revoked already."""
    with audit.refusals(actor, "key.revoke", key.id), transaction.atomic():
        if not is_responsible_for(actor, key.principal):
            actor.require_admin("revoke keys")
        if revoked := Key.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            audit.record(actor, "key.revoke", key.id, prefix=key.prefix, holder=key.holder)
    return bool(revoked)


def needs_own_key(handle: str) -> bool:
    """Whether no any-agent key may act as this agent. Revoked keys count, or revoking one would open its memory."""
    return bool(fetch(NEEDS_OWN_KEY, [handle, handle]))


def release_names(*, actor: Actor, handles: Iterable[str]) -> list[str]:
    """Let any-agent keys act as these imported agents. Returns those that were reserved until now."""
    with audit.refusals(actor, "agent.release"), transaction.atomic():
        actor.require_admin("let any-agent keys act as an agent")
        reserved = ReservedName.objects.filter(handle__in=[clean_name("name", handle) for handle in handles])
        if released := list(reserved.values_list("handle", flat=True)):
            reserved.delete()
            audit.record(actor, "agent.release", names=released)
    return released


def authenticate(secret: str) -> Key:
    if not (key := next(iter(KEYS.where("t.digest = %s", digest(secret))), None)):
        raise Unauthenticated("This API key is not known here.", code="unknown_key")
    if key.state != "active":
        raise _counted(key, Unauthenticated(f"This API key is {key.state}.", code=f"{key.state}_key"))
    return key


def _counted(key: Key, refusal: Refusal) -> Refusal:
    """Count a call that can never succeed, and return what to answer. Only the first of its kind is audited."""
    [[this_minute]] = fetch(COUNT_REFUSAL, [key.pk])
    if this_minute > REFUSALS_A_MINUTE:
        (too_many := OverShare(f"{refusal.message} It keeps being used.", code=refusal.code)).wait = 60
        return too_many
    with transaction.atomic():
        hold_lock(f"refusals of {key.pk}")
        if not AuditEvent.objects.filter(subject_id=key.id, action="key.use", refusal=refusal.code).exists():
            audit.record_refusal(_key_holder(key), "key.use", refusal, key.id)
    return refusal


def _key_holder(key: Key) -> Actor:
    """Whom to record a refusal against, before any agent has been accepted."""
    return Actor(key.principal or system_principal("any-agent key"), key=key)


def actor_for(key: Key, agent_name: str | None) -> Actor:
    try:
        return acting_as(key, agent_name)
    except Forbidden as refusal:
        if refusal.code == "deactivated" and key.principal:
            raise _counted(key, refusal) from None
        audit.record_refusal(_key_holder(key), "key.use", refusal, key.id)
        raise


def acting_as(key: Key, agent_name: str | None) -> Actor:
    agent: Principal
    if key.principal is None:
        agent = agents.ensure_agent(agent_name or agents.DEFAULT_AGENT, key=key)
        if needs_own_key(agent.handle):
            problem = f"The agent {agent} must use a key of its own. An admin can see why under Agents."
            raise Forbidden(problem, code="wrong_agent")
    elif key.kind == Key.Kind.PERSONAL:
        if not key.principal.person.is_active:
            raise Forbidden("This key's owner has been deactivated.", code="deactivated")
        return Actor.of(key.principal.person, key)
    else:
        agent = key.principal
        if agent_name and clean_name("agent_id", agent_name) != agent.name:
            raise Forbidden(f"This key acts only as the agent {agent}.", code="wrong_agent")
    if not agent.is_active:
        raise Forbidden(f"The agent {agent} has been deactivated.", code="deactivated")
    return Actor(agent, key=key)


def seen_as(actor: Actor, agent_name: str | None) -> Actor:
    """Return whom to read as. Any person but a member may name any agent, known or not, and gets its key's limits."""
    if not (actor.is_person and agent_name):
        return actor
    unknown = agents.unsaved_agent(agent_name)
    if not (actor.reads_all or any(agent.handle == unknown.handle for agent in actor.own_agents)):
        raise Forbidden("A member can read only as an agent that they enrolled.", code="wrong_agent")
    if not (agent := Agent.objects.filter(handle=unknown.handle).first()):
        return Actor(unknown, end_user=actor.end_user)
    usable = (key for key in agent.keys.order_by("-created_at") if key.state == "active")
    return Actor(agent, key=next(usable, None), end_user=actor.end_user)
