"""What a request goes through before Django: a place in its lane, its body, its turn and a database connection."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from wsgiref.types import WSGIEnvironment

from django.conf import settings
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.http.cookie import parse_cookie

from governance import keys, lanes
from governance.api.authentication import secret_in
from governance.errors import Refusal

REFUSAL = "openmemo.refusal"  # In the environment. Django gives it as the answer, so that it is logged as any other.
UNLIMITED = re.compile(r"/health|/static/.*")  # These need no database.
PROBES = ("/ready", "/api/v1/whoami")
# A call of an MCP tool moves on to its route's lane.
OF_RULES = re.compile(
    r"/mcp|/agent/context|/memory/recall"
    r"|/api/v1/(context|assemble|guardrail|detect|rulebook|exceptions/use|receipts/.*/cut)"
)
LONG_READS = re.compile(r"/api/v1/export|/end-users/.*/export")
LONG_POSTS = re.compile(r"(/api/v1)?/(documents|snapshots/.*/restore|undo)|/api/v1/(rules/(preview|check)|maintain)")
LARGE_BODY = 64 * 1024
LARGE_BATCH = 8 * 1024  # By its size, since merely reading its cells is much of the work.
SILENCE_ALLOWED = 30  # Seconds, while a body is sent or a reply is read.
DRAINED_AT_MOST = 256 * 1024 * 1024
# In MB. Base64 adds a third.
UPLOADS = {
    "/api/v1/documents": (68, "A document may have at most 50 MB."),
    "/documents": (200, "A document may have at most 50 MB, and one upload 200 MB."),
}
IDLE_KEPT = 12

_idle: list[BaseDatabaseWrapper] = []


class Stalled(Refusal):
    status = 408
    code = "timeout"


def limit_for(path: str) -> tuple[int, str]:
    """Return a path's limit on the body in bytes, and the message for one that is over it."""
    usual = settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20
    megabytes, message = UPLOADS.get(path, (usual, f"A request may have at most {usual} MB."))
    return megabytes << 20, message


def lane_for(method: str, path: str, length: int = 0) -> lanes.Lane:
    if path in PROBES:
        return lanes.PROBES
    if OF_RULES.fullmatch(path):
        return lanes.RULES
    if path == "/api/v1/compare":
        return lanes.JUDGING
    is_long = LONG_READS.fullmatch(path) or (method == "POST" and LONG_POSTS.fullmatch(path))
    is_large = length > (LARGE_BATCH if path == "/api/v1/cells/batch" else LARGE_BODY)
    return lanes.BULK if is_long or is_large else lanes.ORDINARY


@contextmanager
def admitted(environ: WSGIEnvironment) -> Iterator[None]:
    """Hold what the request needs until its reply is sent. If it cannot be had, `environ` says why."""
    path = environ["PATH_INFO"]
    with ExitStack() as stack:
        try:
            if not UNLIMITED.fullmatch(path):
                lane = lane_for(environ["REQUEST_METHOD"], path, _stated_length(environ))
                ticket = stack.enter_context(lanes.place_in(lane, _caller_of(environ)))
                stack.enter_context(_body_read(environ))  # First, so that a slow sender holds no turn.
                ticket.wait_for_turn()
                stack.enter_context(_lent_connection())
        except Refusal as refusal:
            environ[REFUSAL] = refusal
        yield


def _stated_length(environ: WSGIEnvironment) -> int:
    return int(length) if (length := environ.get("CONTENT_LENGTH") or "").isdecimal() else 0


def _caller_of(environ: WSGIEnvironment) -> str:
    """Whoever makes up a credential gets a share too, but is then refused at the cost of one query."""
    key = secret_in(environ.get("HTTP_AUTHORIZATION", ""))
    session = parse_cookie(environ.get("HTTP_COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
    return keys.digest(key or session or environ.get("REMOTE_ADDR", ""))


@contextmanager
def _body_read(environ: WSGIEnvironment) -> Iterator[None]:
    """This also gives a chunked body its length, without which Django would take it for an empty one."""
    if socket := environ.get("gunicorn.socket"):
        socket.settimeout(SILENCE_ALLOWED)
    limit, size, stated = limit_for(environ["PATH_INFO"])[0], 0, _stated_length(environ)
    is_chunked = "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower()
    # Past the limit too: most clients send everything before they read, and would see only a broken connection.
    most = DRAINED_AT_MOST if is_chunked else stated if stated <= DRAINED_AT_MOST else 0
    with SpooledTemporaryFile(LARGE_BODY) as body:
        try:
            while size < most and (piece := environ["wsgi.input"].read(min(LARGE_BODY, most - size))):
                if (size := size + len(piece)) <= limit:
                    body.write(piece)
        except TimeoutError:
            raise Stalled(f"The request's body stopped arriving for {SILENCE_ALLOWED} seconds.") from None
        if size < most and not is_chunked:
            raise Stalled("The request's body ended early.")
        body.seek(0)
        environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(max(size, stated))}
        yield


@contextmanager
def _lent_connection() -> Iterator[None]:
    """Django would keep one for each thread, and most threads only wait.

    Not psycopg's pool, which in an outage makes callers wait, hides the cause, and is slow to notice the recovery.
    """
    try:
        connection = _idle.pop()
    except IndexError:
        connection = connections.create_connection("default")
        connection.inc_thread_sharing()
    connections["default"] = connection
    try:
        yield
    finally:
        if len(_idle) < IDLE_KEPT:
            _idle.append(connection)
        else:
            connection.close()
        del connections["default"]
