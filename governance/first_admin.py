"""The one-time link that creates the first admin."""

from django.core import signing
from django.db import transaction
from django.urls import reverse

from governance.actors import Actor
from governance.errors import Forbidden
from governance.locks import hold_lock
from governance.models import Person, Role
from governance.people import create_person

SETUP_LINK_SECONDS = 7 * 24 * 3600


def admin_exists() -> bool:
    return Person.objects.filter(role=Role.ADMIN).exists()


def setup_path() -> str:
    return reverse("setup", args=[signing.dumps("first admin", salt="setup").replace(":", ".")])


def check_setup_token(token: str) -> None:
    """Raise Forbidden for a bad link. Links are signed, not stored, and all end when the first admin exists."""
    if admin_exists():
        raise Forbidden("This link has been used: the first admin exists. Sign in instead.")
    try:
        signing.loads(token.replace(".", ":"), salt="setup", max_age=SETUP_LINK_SECONDS)
    except signing.BadSignature:
        raise Forbidden("This link is incomplete or too old. Restart `openmemo serve` for a new one.") from None


def create_first_admin(*, token: str, name: str, password: str) -> Person:
    with transaction.atomic():
        hold_lock("people")
        check_setup_token(token)
        return create_person(actor=Actor.operator(), name=name, role=Role.ADMIN, password=password)
