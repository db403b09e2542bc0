from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from governance import audit
from governance.actors import Actor
from governance.errors import Forbidden, Refusal
from governance.models import Person
from governance.sso import accounts, exchange, provider
from governance.views.sign_in import refused

SESSION_KEY = "single sign-on"  # In the session: where to go afterwards, and whose account to link.
LINKING_WITHIN = timedelta(minutes=15)


def _provider() -> provider.Provider:
    if not (found := provider.current()):
        raise Forbidden(provider.problem() or "Single sign-on is not set up here.")
    return found


def _has_just_signed_in(person: Any) -> bool:
    return bool(person.last_login and person.last_login > timezone.now() - LINKING_WITHIN)


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """A link leads here, since the pages' policy lets no form end at another site."""
    after = request.GET.get("next", "")
    # Only the account's page knows this value, so no other site can have an account linked.
    is_linking = isinstance(request.user, Person) and request.GET.get("link") == request.session.get("link", False)
    try:
        if is_linking and not _has_just_signed_in(request.user):  # Or a borrowed session would last for good.
            raise Forbidden("To link the provider, sign out and in again first.")
        response = exchange.redirect_to(_provider(), request)
    except Forbidden as refusal:
        return refused(request, refusal)
    is_ours = after.startswith("/") and url_has_allowed_host_and_scheme(after, None)
    request.session[SESSION_KEY] = {"next": after if is_ours else "/", "linking": is_linking}
    return response


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    pending = request.session.pop(SESSION_KEY, {})
    linking = request.user if pending.get("linking") and isinstance(request.user, Person) else None
    try:
        identity = accounts.Identity(found := _provider(), exchange.claims_from(found, request))
        person = accounts.person_for(identity, linking)
    except Refusal as refusal:
        return refused(request, refusal)
    login(request, person)
    audit.record(Actor.of(person), "person.sign_in", by="provider")
    if linking:
        messages.success(request, f"Linked. You can now sign in with {found.name}.")
    if identity.caution:
        messages.warning(request, identity.caution)
    return redirect(pending.get("next", "/"))
