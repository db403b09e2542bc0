from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from governance import audit
from governance.actors import Actor
from governance.errors import Forbidden, Refusal
from governance.models import Person
from governance.sso import accounts, exchange, provider
from governance.views.sign_in import refused

ERRAND = "single sign-on"  # In the session: where to go afterwards, and whose account to link.


def _provider() -> provider.Provider:
    if not (found := provider.current()):
        raise Forbidden(provider.problem() or "Single sign-on is not set up here.")
    return found


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """A link leads here, since the pages' policy lets no form end at another site."""
    after = request.GET.get("next", "")
    # Only the account's page knows this value, so no other site can have an account linked.
    is_linking = isinstance(request.user, Person) and request.GET.get("link") == request.session.get("link", False)
    try:
        response = exchange.redirect_to(_provider(), request)
    except Forbidden as refusal:
        return refused(request, refusal)
    is_ours = after.startswith("/") and url_has_allowed_host_and_scheme(after, None)
    request.session[ERRAND] = {"next": after if is_ours else "/", "linking": is_linking}
    return response


@never_cache
@require_GET
def come_back(request: HttpRequest) -> HttpResponse:
    errand = request.session.pop(ERRAND, {})
    linking = request.user if errand.get("linking") and isinstance(request.user, Person) else None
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
    return redirect(errand.get("next", "/"))
