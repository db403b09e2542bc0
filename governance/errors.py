"""The ways in which a service says no. Callers turn them into a status, a form error or an exit code."""

import re
from collections.abc import Mapping
from typing import Any

UNCHANGED = "Nothing differs from what is stored."
LABELS = {
    "content": "text",
    "cell_type": "type",
    "expires_at": "expiry",
    "until": "end",
    "to_version": "version",
    "why": "reason",
}
NO_SUBJECT = re.compile(r"(May|Must|Is|Cannot|Contains|Differs|Names) ")


class Refusal(Exception):
    status = 400
    code = "refused"

    def __init__(self, message: str, *, code: str = "", fields: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.fields = dict(fields or {})
        self.audited = False

    @property
    def in_words(self) -> str:
        """The message for a person, who knows no field by its name in the API."""
        return self.message

    def as_dict(self) -> dict[str, Any]:
        return {"error": self.message, "code": self.code} | ({"fields": self.fields} if self.fields else {})


class Invalid(Refusal):
    code = "invalid"

    def __init__(self, **problems: str | list[str]) -> None:
        fields = {name: [found] if isinstance(found, str) else found for name, found in problems.items()}
        super().__init__(" ".join(f"{name}: {found[0]}" for name, found in fields.items()), fields=fields)

    @property
    def in_words(self) -> str:
        return " ".join(_sentence(name, found[0]) for name, found in self.fields.items())


def label_of(field: str) -> str:
    return LABELS.get(field, field.replace("_", " "))


def _sentence(field: str, problem: str) -> str:
    subject = label_of(field)
    if NO_SUBJECT.match(problem):
        return f"The {subject} {problem[0].lower()}{problem[1:]}"
    return problem.replace("This field", f"The {subject}").replace("this value", f"the {subject}")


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


class Busy(Unavailable):
    code = "busy"
    wait = 2  # Seconds, for Retry-After.


class OverShare(Busy):
    status = 429
