import base64
from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from governance import keys
from governance.errors import Forbidden, Unauthenticated
from governance.models import Key


def secret_in(header: str) -> str:
    scheme, _, credentials = header.strip().partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).decode().rpartition(":")[2]
        except ValueError:
            return ""
    return ""


class KeyAuthentication(BaseAuthentication):
    """Keys only: a browser's session cookie never reaches the API, so the API needs no CSRF token."""

    def authenticate(self, request: Request) -> tuple[None, Key] | None:
        secret = secret_in(request.META.get("HTTP_AUTHORIZATION", ""))
        return (None, keys.authenticate(secret)) if secret else None


class HasKey(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if not request.auth:
            raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
        is_sync = isinstance(request.auth, Key) and request.auth.kind == Key.Kind.SYNC
        if is_sync and not getattr(view, "takes_sync_keys", False):
            raise Forbidden("A sync key can only sync and check its project's instruction files.", code="sync_key")
        return True
