"""The ways in which a service says no. Callers turn them into a status, a form error or an exit code."""

from collections.abc import Mapping
from typing import Any


class Refusal(Exception):
    status = 400
    code = "refused"

    def __init__(self, message: str, *, code: str = "", fields: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.fields = dict(fields or {})
        self.audited = False

    def as_dict(self) -> dict[str, Any]:
        return {"error": self.message, "code": self.code} | ({"fields": self.fields} if self.fields else {})


class Invalid(Refusal):
    code = "invalid"

    def __init__(self, **problems: str | list[str]) -> None:
        fields = {name: [found] if isinstance(found, str) else found for name, found in problems.items()}
        super().__init__(" ".join(f"{name}: {found[0]}" for name, found in fields.items()), fields=fields)


class Unauthenticated(Refusal):
    status = 401
    code = "unauthenticated"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class Stale(Conflict):
    code = "stale"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"
