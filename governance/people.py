from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance import audit, keys, sign_in_limits
from governance.actors import Actor
from governance.errors import Conflict, Forbidden, Invalid, NotFound
from governance.locks import hold_lock
from governance.models import Key, Person, Principal, Review, Role
from governance.text import clean_name, storage_problem
from openmemo.rules.tags import fold

LINK_SALT, LINK_LIFETIME = "sign-in link", timedelta(minutes=15)


def find_person(name: str) -> Person:
    try:
        return Person.objects.get_by_natural_key(clean_name("user", name))
    except Person.DoesNotExist:
        raise NotFound(f"There is no person named {name}. `openmemo user create` adds one.") from None


def check_password(password: str) -> None:
    if problem := storage_problem(password):
        raise Invalid(password=problem)
    try:
        validate_password(password)
    except ValidationError as error:
        raise Invalid(password=error.messages) from error


def create_person(*, actor: Actor, name: str, role: str, password: str | None) -> Person:
    with audit.refusals(actor, "person.create"), transaction.atomic():
        actor.require_admin("add people")
        name = Person.normalize_username(clean_name("name", name, limit=150))
        if password is not None:
            check_password(password)
        hold_lock("people")
        if Person.objects.filter(principal__handle=fold(name)).exists():
            raise Invalid(name="A person of that name exists.")
        # An import may have brought their history already.
        principal = Principal.objects.update_or_create(
            kind=Principal.Kind.PERSON, handle=fold(name), defaults={"name": name}
        )[0]
        person = Person(name=name, role=Role(role), principal=principal)
        person.set_password(password)
        person.save()
        audit.record(actor, "person.create", principal.id, name=name, role=role)
    return person


@dataclass(frozen=True)
class Updated:
    person: Person
    changed: bool
    revoked: int  # Keys.

    @property
    def message(self) -> str:
        name = self.person.name
        if self.person.is_active:
            return f"{name} is active, with the role of {self.person.role}."
        left = keys_left_by([self.person]).count()
        still = f" Keys that they made for others still work: {left}. They are listed under People." if left else ""
        return f"{name} is deactivated and signed out. Keys of theirs that were revoked: {self.revoked}.{still}"


def update_person(*, actor: Actor, person: Person, role: str | None = None, is_active: bool | None = None) -> Updated:
    """Change a person's role, or whether they are active. Deactivating ends their sessions and keys for good."""
    with audit.refusals(actor, "person.update", person.principal_id), transaction.atomic():
        actor.require_admin("change people")
        hold_lock("people")
        admins = Person.objects.filter(role=Role.ADMIN, is_active=True)
        had_admin = admins.exists()
        person.refresh_from_db(fields=["role", "is_active"])  # What is not given stays as it is now.
        was_active, old_role = person.is_active, person.role
        person.role, person.is_active = Role(role or old_role), was_active if is_active is None else is_active
        if (person.is_active, person.role) == (was_active, old_role):
            return Updated(person, False, 0)
        person.save(update_fields=["role", "is_active"])
        if had_admin and not admins.exists():
            raise Conflict("This is the last admin. Make someone else an admin first.")
        # On activating too: release 0.1.0 only suspended them.
        revoked = _end_access(actor, person) if person.is_active != was_active else 0
        if not (person.is_active and person.can_review):
            Review.objects.open().filter(assignee=person.principal).update(assignee=None)
        audit.record(
            actor, "person.update", person.principal_id, name=person.name, role=person.role, active=person.is_active
        )
    return Updated(person, True, revoked)


def _end_access(actor: Actor, person: Person) -> int:
    """End a person's sessions, unused links and keys. Returns how many keys."""
    sessions = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [session.pk for session in sessions if session.get_decoded().get(SESSION_KEY) == str(person.pk)]
    Session.objects.filter(pk__in=theirs).delete()
    if not person.has_usable_password():
        person.set_unusable_password()
        person.save(update_fields=["password"])
    held = Q(principal=person.principal) | (Q() if person.is_active else Q(principal__responsible=person))
    return sum(keys.revoke_key(actor=actor, key=key) for key in Key.objects.filter(held, revoked_at=None))


def keys_left_by(people: Iterable[Person]) -> QuerySet[Key]:
    """The working keys that these people made, and so have seen. Teams depend on them, so an admin decides."""
    made = Key.objects.filter(created_by__person__in=people, revoked_at=None).exclude(expires_at__lte=timezone.now())
    return made.select_related("principal", "created_by").order_by("created_at")


def set_password(*, actor: Actor, person: Person, password: str) -> None:
    with audit.refusals(actor, "person.password", person.principal_id), transaction.atomic():
        if actor.principal.pk != person.principal_id:
            actor.require_admin("set another person's password")
        check_password(password)
        person.set_password(password)
        person.save(update_fields=["password"])
        sign_in_limits.forget(person.name, sign_in_limits.STRANGER, sign_in_limits.SIGNED_IN)
        audit.record(actor, "person.password", person.principal_id, name=person.name)


def set_email(*, actor: Actor, email: str) -> None:
    with transaction.atomic():
        Person.objects.filter(principal=actor.principal).update(email=email)
        audit.record(actor, "person.email", actor.principal.pk, digest=bool(email))


def invite(*, actor: Actor, name: str, role: str) -> str:
    """Add a person without a password. Returns the path at which they choose one."""
    return _password_path(create_person(actor=actor, name=name, role=role, password=None))


def reset_password(*, actor: Actor, person: Person) -> str:
    """End a person's password, sessions, codes and link to the provider, but not their keys.

    Returns the path at which they choose another password.
    """
    with audit.refusals(actor, "person.reset", person.principal_id), transaction.atomic():
        actor.require_admin("reset passwords")
        if person.principal_id == actor.principal.pk:
            raise Conflict("Change your own password on your account's page.")
        person.set_unusable_password()
        person.totp_secret = person.sso_subject = ""
        person.save(update_fields=["password", "totp_secret", "sso_subject"])
        audit.record(actor, "person.reset", person.principal_id, name=person.name)
    return _password_path(person)


def _password_path(person: Person) -> str:
    return reverse("join", args=[person.pk, default_token_generator.make_token(person)])


def invited(person_id: UUID, token: str) -> Person:
    """Return a link's person, or raise Forbidden. The token is signed over the password, so setting one ends it."""
    person = Person.objects.filter(pk=person_id, is_active=True).first()
    if not (person and default_token_generator.check_token(person, token)):
        raise Forbidden("This link has been used, or is more than three days old. Ask an admin for another.")
    return person


def sign_in_path(*, actor: Actor, person: Person) -> str:
    """Return a path that signs a person in once, with no password, code or provider. It is the shell's way back in."""
    with audit.refusals(actor, "person.sign_in_link", person.principal_id):
        actor.require_admin("make a link that signs in")
        if not person.is_active:
            raise Conflict(f"{person.name} is deactivated.")
    audit.record(actor, "person.sign_in_link", person.principal_id, name=person.name)
    return reverse("enter", args=[signing.dumps([str(person.pk), _state_of(person)], salt=LINK_SALT).replace(":", ".")])


def linked(token: str) -> Person:
    """Return the person of a `sign_in_path`, or raise Forbidden."""
    with suppress(signing.BadSignature):
        id, state = signing.loads(token.replace(".", ":"), salt=LINK_SALT, max_age=LINK_LIFETIME)
        if (person := Person.objects.filter(pk=id, is_active=True).first()) and state == _state_of(person):
            return person
    raise Forbidden("This link has been used, or is more than 15 minutes old. `openmemo user sign-in` makes another.")


def _state_of(person: Person) -> str:
    """Signing in changes it, and so does a reset."""
    return salted_hmac(LINK_SALT, f"{person.last_login} {person.password}", algorithm="sha256").hexdigest()
