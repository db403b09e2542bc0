"""A limit on guessing passwords. It goes by name, known or not, so it tells nobody who has an account."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance.locks import hold_lock
from governance.models import Person, SignInAttempt
from openmemo.rules.tags import fold

ALLOWED, WINDOW = 10, timedelta(minutes=10)


def digest_of(name: str) -> str:
    spelled = fold(Person.normalize_username(name)).encode(errors="replace")
    return salted_hmac("sign-in", spelled, algorithm="sha256").hexdigest()


def recent(name: str) -> QuerySet[SignInAttempt]:
    return SignInAttempt.objects.filter(name_digest=digest_of(name), created_at__gt=timezone.now() - WINDOW)


@transaction.atomic
def may_try(name: str) -> bool:
    """It counts the attempt before the password is looked at, so a burst gets no more tries."""
    hold_lock(f"sign-in {digest_of(name)}")
    return recent(name).count() < ALLOWED and bool(SignInAttempt.objects.create(name_digest=digest_of(name)))


def forget(name: str) -> None:
    recent(name).delete()
