"""From a provider's claims to a person here, with the role that their groups give them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from governance import audit, people
from governance.actors import Actor, system_principal
from governance.errors import Conflict, Forbidden
from governance.locks import hold_lock
from governance.models import Person, Role
from governance.sso.provider import ANY_DOMAIN, Provider
from governance.text import clean_name, printable
from openmemo.rules.tags import fold


@dataclass(frozen=True)
class Identity:
    provider: Provider
    claims: Mapping[str, Any]

    @property
    def subject(self) -> str:
        """What they are known by for good. An address can pass to someone else."""
        return f"{self.provider.issuer.rstrip('/')} {clean_name('sub', str(self.claims['sub']), 255)}"

    @property
    def email(self) -> str:
        return str(self.claims.get("email") or "").strip()

    @property
    def is_verified(self) -> bool | None:
        """None if the provider does not say, as some do not."""
        return {"true": True, "false": False}.get(str(self.claims.get("email_verified")).lower())

    @property
    def name(self) -> str:
        return clean_name("name", self.email or str(self.claims.get("preferred_username") or self.claims["sub"]), 150)

    @property
    def groups(self) -> list[str] | None:
        """None if there is no such claim. One inside another is named with a dot."""
        name = self.provider.groups_claim
        found: Any = self.claims
        for part in [name] if name in self.claims else name.split("."):
            found = found.get(part) if isinstance(found, Mapping) else None
        return None if found is None else list(map(str, found)) if isinstance(found, list) else [str(found)]

    @property
    def role(self) -> Role | None:
        """None if the groups give no role."""
        return next((role for role, names in self.provider.groups if {*names} & {*(self.groups or ())}), None)

    @property
    def caution(self) -> str:
        if self.provider.groups and self.groups is None:
            return "The provider named no groups. If you are in some, an admin should check OPENMEMO_OIDC_GROUPS_CLAIM."
        return ""

    def require_admitted(self) -> None:
        domains = self.provider.domains
        if domains and ANY_DOMAIN not in domains:
            if not self.email or self.is_verified is False:
                raise Forbidden("The provider gave no verified email address, which OPENMEMO_OIDC_DOMAINS needs.")
            if self.email.lower().rpartition("@")[2] not in domains:
                raise Forbidden(f"{printable(self.email)} is in no domain that OPENMEMO_OIDC_DOMAINS allows.")
        if not self.role and Role.MEMBER in dict(self.provider.groups):
            raise Forbidden(
                f"You are in no group that OPENMEMO_OIDC_MEMBER_GROUPS or its like allows. {self.caution}".strip()
            )


def person_for(identity: Identity, linking: Person | None = None) -> Person:
    """Find or create the person, or tie the identity to the one who is `linking` it. Raises Forbidden."""
    actor = Actor(system_principal("single sign-on"), Role.ADMIN)
    with audit.refusals(actor, "person.sign_in"), transaction.atomic():
        identity.require_admitted()
        hold_lock("people")
        if not (person := Person.objects.filter(sso_subject=identity.subject).first()):
            person = linking or _namesake(identity) or _new_person(actor, identity)
            person.sso_subject = identity.subject
            person.save(update_fields=["sso_subject"])
            audit.record(actor, "person.link", person.principal_id, name=person.name)
        if linking and person != linking:
            raise Forbidden(f"That identity belongs to {person.name} already.")
        if not person.is_active:
            raise Forbidden("Your account here has been deactivated. Ask an admin.")
        if identity.provider.sets_roles:
            with suppress(Conflict):  # The last admin stays one, whatever the groups say.
                people.update_person(actor=actor, person=person, role=identity.role or Role.MEMBER)
            person.refresh_from_db()
    return person


def _namesake(identity: Identity) -> Person | None:
    """Someone who was invited, or has a password, under this very address."""
    if not (person := Person.objects.filter(principal__handle=fold(identity.name)).first()):
        return None
    is_taken = person.sso_subject.partition(" ")[0] == identity.subject.partition(" ")[0]
    if is_taken or not (identity.email and identity.is_verified):
        raise Forbidden(
            f"Someone here is already called {person.name}. If that is you, sign in another way, and link the "
            "provider on your account's page. An admin can give you a link with `openmemo user sign-in`."
        )
    return person


def _new_person(actor: Actor, identity: Identity) -> Person:
    return people.create_person(actor=actor, name=identity.name, role=identity.role or Role.MEMBER, password=None)
