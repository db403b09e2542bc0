"""Every error leaves the API as {error, code, fields?}."""

from collections.abc import Iterator
from typing import Any

from django.db import IntegrityError
from rest_framework import exceptions
from rest_framework.response import Response

from governance import outages
from governance.errors import Conflict, Invalid, Refusal, Unavailable


def _messages(detail: Any, inside: str = "") -> Iterator[str]:
    """Those about a nested object's field begin with its name."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _messages(inner, inside if isinstance(name, int) else f"{inside}{name}: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _messages(inner, inside)
    else:
        yield f"{inside}{detail}"


def invalid(detail: Any) -> Invalid:
    by_field = detail if isinstance(detail, dict) else {"body": detail}
    return Invalid(**{name: list(dict.fromkeys(_messages(found))) for name, found in by_field.items()})


def _as_refusal(error: Exception) -> Refusal | None:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, exceptions.ValidationError):
        return invalid(error.detail)
    if isinstance(error, exceptions.APIException):
        hint = " Send Content-Type: application/json." if error.status_code == 415 else ""
        refusal = Refusal(f"{error.detail}{hint}", code=error.default_code)
        refusal.status = error.status_code
        return refusal
    if isinstance(error, IntegrityError) and 'is not present in table "governance_enduser"' in str(error):
        return Conflict("The end user was erased while this request ran.", code="erased")
    if outages.is_outage(error):
        return Unavailable(outages.report(error))
    return None


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if not (refusal := _as_refusal(error)):
        return None
    headers = {}
    if refusal.status == 401:
        headers["WWW-Authenticate"] = 'Bearer realm="OpenMemo"'
    if refusal.status in (429, 503):
        headers["Retry-After"] = str(getattr(error, "wait", 5))
    return Response(refusal.as_dict(), refusal.status, headers=headers)
