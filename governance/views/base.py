from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from governance import audit
from governance.actors import Actor
from governance.errors import UNCHANGED, Busy, Forbidden, Refusal
from governance.models import Person
from governance.views import shown_once

View = Callable[..., HttpResponseBase]


def dashboard(view: View) -> View:
    """For signed-in people who may read everything. The view gets the actor after the request."""

    @wraps(view)
    def closed_to_members(request: HttpRequest, actor: Actor, **arguments: Any) -> HttpResponseBase:
        if not actor.reads_all:
            raise Forbidden("This page is for viewers, reviewers and admins. An admin can change your role.")
        return view(request, actor, **arguments)

    return open_to_members(closed_to_members)


def open_to_members(view: View) -> View:
    """For anyone who is signed in. The view must show only what the access filter gives the actor."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not isinstance(request.user, Person):
            return _to_sign_in(request)
        actor = Actor.of(request.user)
        try:
            response = view(request, actor, **arguments)
        except Refusal as refusal:
            if refusal.status == 403:
                audit.record_refusal(actor, "page.open", refusal)
            context = {"message": refusal.in_words, "status": refusal.status}
            response = render(request, "error.html", context, status=refusal.status)
            if isinstance(refusal, Busy):
                response["Retry-After"] = refusal.wait
        add_never_cache_headers(response)
        shown_once.forget(request, response)
        return response

    return guarded


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    response = redirect_to_login(request.get_full_path())
    if getattr(request, "htmx", False):
        # Followed by htmx, a redirect would put the sign-in page inside this one.
        return HttpResponse(status=401, headers={"HX-Redirect": response["Location"]})
    return response


def form_status(request: HttpRequest, refusal: Refusal | None = None) -> int:
    """The status of a page with a form on it. htmx is set up to show both 409 and 422."""
    if request.method != "POST":
        return 200
    return refusal.status if refusal and refusal.status in (403, 409) else 422


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def report(request: HttpRequest, changed: object, done: str, otherwise: str = UNCHANGED) -> None:
    """Tell the person what a service did. Only a change is shown as a success."""
    messages.add_message(request, *((messages.SUCCESS, done) if changed else (messages.INFO, otherwise)))
