"""Codes from an authenticator app, as a second step after a password."""

import hmac

import pyotp
from django.db import transaction
from django.utils import timezone

from governance import audit, sign_in_limits
from governance.actors import Actor
from governance.errors import Invalid
from governance.models import Person


def new_secret() -> str:
    return pyotp.random_base32()


def address_of(person: Person, secret: str) -> str:
    """What an app reads from the QR code."""
    return pyotp.TOTP(secret).provisioning_uri(name=person.name, issuer_name="OpenMemo")


def use_code(person: Person, code: str, secret: str = "") -> None:
    """Raise Invalid unless it is a current code, which then works no more. Call it outside any transaction."""
    if not sign_in_limits.may_try(person.name, sign_in_limits.CODES):
        raise Invalid(code="There have been too many tries. Wait ten minutes.")
    generator, typed = pyotp.TOTP(secret or person.totp_secret), "".join(code.split()).encode(errors="replace")
    now = generator.timecode(timezone.now())
    steps = [
        step for step in (now - 1, now, now + 1) if hmac.compare_digest(generator.generate_otp(step).encode(), typed)
    ]
    if not (steps and Person.objects.filter(pk=person.pk, totp_step__lt=steps[0]).update(totp_step=steps[0])):
        raise Invalid(code="That code is wrong, or has been used. Wait for the next.")
    sign_in_limits.forget(person.name, sign_in_limits.CODES)


def set_secret(*, actor: Actor, person: Person, secret: str) -> None:
    """Turn codes on, or with no secret, off. The caller has checked that the actor may."""
    with transaction.atomic():
        person.totp_secret = secret
        person.save(update_fields=["totp_secret"])
        audit.record(actor, "person.totp", person.principal_id, name=person.name, on=bool(secret))
