"""A limit on guessing passwords. It goes by name, known or not, so it tells nobody who has an account.

A browser that has signed in with the present password has tries of its own, so a stranger cannot lock its person out.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance.locks import hold_lock
from governance.models import Person, SignInAttempt
from governance.text import storage_problem
from openmemo.rules.tags import fold

ALLOWED, WINDOW = 10, timedelta(minutes=10)
COOKIE, KNOWN_FOR = "openmemo_browser", timedelta(days=365)
STRANGER, SIGNED_IN, CODES = "", "signed in", "codes"  # Whose tries these are, when they are no known browser's.


def _handle_of(name: str) -> str:
    return fold(Person.normalize_username(name))


def _digest_of(name: str, source: str) -> str:
    return salted_hmac(f"sign-in {source}", _handle_of(name).encode(errors="replace"), algorithm="sha256").hexdigest()


def _recent(name: str, source: str) -> QuerySet[SignInAttempt]:
    return SignInAttempt.objects.filter(name_digest=_digest_of(name, source), created_at__gt=timezone.now() - WINDOW)


@transaction.atomic
def may_try(name: str, source: str) -> bool:
    """Count an attempt, or return False. Call it before the password is looked at, so a burst gets no more tries."""
    hold_lock(f"sign-in {(digest := _digest_of(name, source))}")
    return _recent(name, source).count() < ALLOWED and bool(SignInAttempt.objects.create(name_digest=digest))


def forget(name: str, *sources: str) -> None:
    for source in sources:
        _recent(name, source).delete()


def source_of(request: HttpRequest, name: str) -> str:
    if storage_problem(name) or not (person := Person.objects.filter(principal__handle=_handle_of(name)).first()):
        return STRANGER
    return request.get_signed_cookie(COOKIE, None, person.get_session_auth_hash(), KNOWN_FOR) or STRANGER


def remember_browser(response: HttpResponse, person: Person) -> HttpResponse:
    response.set_signed_cookie(
        COOKIE,
        secrets.token_hex(16),
        person.get_session_auth_hash(),  # It changes with the password.
        max_age=KNOWN_FOR,
        path=reverse("login"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response
