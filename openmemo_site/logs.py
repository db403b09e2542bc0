"""Logs as JSON lines. An exception's message may quote an entry, and a path may hold a token, so neither goes in."""

import json
import logging
import re
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
# Lines of gunicorn's and django-q's that go on to quote a request, or an exception.
QUOTING = re.compile(r"Invalid request|Error handling request|Failed '\S+' \(\S+\)")
TO_STDERR = {
    "formatters": {"json": {"()": f"{__name__}.JSONFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}


def route_of(request: Any) -> str:
    match = getattr(request, "resolver_match", None)
    return f"/{match.route}" if match else "other"


class JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        request, message = getattr(record, "request", None), record.getMessage()
        if request:
            message = f"{request.method} {route_of(request)} failed"
        elif start := QUOTING.match(message):
            message = start[0]
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
            "status": getattr(record, "status_code", None),
            "request_id": REQUEST_ID.get() or getattr(request, "META", {}).get("openmemo.id"),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = f"{type(error).__module__}.{type(error).__qualname__}"
            line["traceback"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        return json.dumps({name: value for name, value in line.items() if value is not None})
