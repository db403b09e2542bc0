"""A secret that crosses a redirect, to be shown once. It goes in a cookie, since sessions are in the database."""

import json
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

COOKIE = "openmemo_once"
SECONDS = 60


def redirect_with(request: HttpRequest, page: str, **values: str) -> HttpResponse:
    response = redirect(page)
    response.set_signed_cookie(
        COOKIE,
        json.dumps(values),
        salt=str(request.user.pk),
        max_age=SECONDS,
        path=response["Location"],
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def received(request: HttpRequest) -> dict[str, Any]:
    return json.loads(request.get_signed_cookie(COOKIE, "{}", salt=str(request.user.pk), max_age=SECONDS))


def forget(request: HttpRequest, response: HttpResponseBase) -> None:
    if COOKIE in request.COOKIES and COOKIE not in response.cookies:
        response.delete_cookie(COOKIE, path=request.path, samesite="Strict")
