"""Everything that the client raises."""

from typing import Any


class OpenMemoError(Exception):
    code = "error"


class NotConfigured(OpenMemoError):
    """There is no usable server address, key or local file."""

    code = "not_configured"


class Unreachable(OpenMemoError):
    """The server is down, hangs, or cannot take the request now. Trying again later may work."""

    code = "unreachable"

    def __init__(self, message: str, *, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class RulesUnknown(OpenMemoError):
    """The server gave no rules, and this machine has no copy of them. That does not mean that there are none."""

    code = "rules_unknown"


class Refused(OpenMemoError):
    """The server said no, and would say so again."""

    def __init__(
        self, message: str, *, status: int = 400, code: str = "refused", fields: dict[str, list[str]] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.fields = status, code, fields or {}


class Invalid(Refused):
    """`fields` maps each bad field to its messages."""


class KeyRefused(Refused):
    """The key is unknown, revoked or expired."""


class Forbidden(Refused):
    pass


class NotFound(Refused):
    pass


class Conflict(Refused):
    pass


BY_STATUS = {400: Invalid, 401: KeyRefused, 403: Forbidden, 404: NotFound, 409: Conflict, 413: Invalid}


def refusal(status: int, reply: dict[str, Any]) -> Refused:
    kind = BY_STATUS.get(status, Refused)
    message = f"The server refused the key. {reply['error']}" if kind is KeyRefused else reply["error"]
    return kind(message, status=status, code=reply["code"], fields=reply.get("fields"))


def invalid(field: str, problem: str) -> Invalid:
    return Invalid(f"{field}: {problem}", code="invalid", fields={field: [problem]})
