"""Requests with a deadline, and what their answers mean."""

import json
import os
import threading
import time
from collections.abc import Mapping
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode

from openmemo.answer import Answer
from openmemo.credentials import Credentials
from openmemo.errors import Unreachable, invalid, refusal

if TYPE_CHECKING:
    from openmemo.plain_http import PlainHttp
    from openmemo.sockets import Sockets

API = "/api/v1/"
# A reply that takes longer than the first is checked on; a check that takes longer than the second is a hang.
SLOW, HUNG = 0.5, 0.9
PAUSES = (0.2, 0.6)
PASSING = (408, 425, 429)
DEAD_KEYS = {"revoked_key": 401, "expired_key": 401, "deactivated": 403}  # Even once they are told to slow down.


class Request(NamedTuple):
    method: str
    path: str  # Under the API, unless it begins with a slash.
    body: Mapping[str, Any] | None = None
    query: Mapping[str, Any] | None = None

    @property
    def target(self) -> str:
        query = urlencode(given(self.query or {}), doseq=True, errors="replace")
        return (self.path if self.path.startswith("/") else API + self.path) + (f"?{query}" if query else "")


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and value != ""}


def encoded(body: Mapping[str, Any]) -> bytes:
    try:
        return json.dumps(body, default=plain_value, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise invalid("body", f"It cannot be sent as JSON: {error}") from error


def plain_value(value: object) -> object:
    from datetime import date  # Not at the top, for a hook's sake.
    from uuid import UUID

    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID | os.PathLike):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


class Transport:
    """Safe to share among threads. Every request can be repeated: reads are harmless, and writes carry a key."""

    def __init__(self, credentials: Credentials, timeout: float = 30) -> None:
        self.credentials, self.timeout = credentials, timeout

    @cached_property
    def sockets(self) -> "Sockets | PlainHttp":
        from openmemo.sockets import Sockets  # A fifth of a command's start, which not every command needs.

        return Sockets(self.credentials)

    def call(self, request: Request) -> Any:
        """Return the reply, retrying for as long as the timeout allows: for a caller with nothing to fall back on."""
        deadline, pauses = time.monotonic() + self.timeout, iter(PAUSES)
        while True:
            try:
                return self.read(self.answer_to(request, deadline, watch=False))
            except Unreachable as error:
                # A server that only asks us to slow down is up, so it is worth the whole wait.
                pause = next(pauses, PAUSES[-1] if error.status == 429 else None)
                if pause is None or time.monotonic() + max(pause, error.retry_after) >= deadline:
                    raise
                time.sleep(max(pause, error.retry_after))

    def attempt(self, request: Request, timeout: float | None = None) -> Any:
        """One try. It gives up early on a server that hangs, but waits for one that is only busy with this."""
        deadline = time.monotonic() + min(self.timeout, timeout or self.timeout)
        return self.read(self.answer_to(request, deadline, watch=True))

    def answer_to(self, request: Request, deadline: float, *, watch: bool) -> Answer:
        # In threads, since no socket timeout covers a name lookup, or a reply that trickles in.
        done: SimpleQueue[tuple[bool, Answer | Exception]] = SimpleQueue()
        body, checking = None if request.body is None else encoded(request.body), False
        started, sockets = time.monotonic(), self.sockets

        def run(is_check: bool, method: str, target: str, data: bytes | None) -> None:
            try:
                done.put((is_check, sockets.exchange(method, target, data, max(deadline - time.monotonic(), 0.01))))
            except Exception as error:
                done.put((is_check, error))

        threading.Thread(target=run, args=(False, request.method, request.target, body), daemon=True).start()
        while (left := deadline - time.monotonic()) > 0:
            try:
                is_check, result = done.get(timeout=min(left, HUNG if checking else SLOW) if watch else left)
            except Empty:
                if checking or not watch:
                    break
                checking = True
                threading.Thread(target=run, args=(True, "GET", f"{API}whoami", None), daemon=True).start()
                continue
            if isinstance(result, Exception):
                raise sockets.explained(result) from result
            if not is_check or result.status >= 500:
                return result
            checking = False
        raise Unreachable(f"{self.credentials.url} did not answer within {time.monotonic() - started:.1f} s.")

    def read(self, answer: Answer) -> Any:
        try:
            reply = json.loads(answer.body)
        except ValueError:
            reply = None
        status, url = answer.status, self.credentials.url
        reply = {} if status == 204 else reply
        if isinstance(reply, dict) and status < 300:
            return reply
        wait = float(answer.retry_after) if answer.retry_after.isdecimal() else 0
        if not (isinstance(reply, dict) and "error" in reply and "code" in reply):  # From a proxy, say.
            if status == 413:
                raise invalid("body", f"It is larger than the proxy at {url} allows.")
            moved = f" It redirects to {answer.location}." if answer.location else ""
            raise Unreachable(f"{url} answered {status}, and not as OpenMemo does.{moved}", retry_after=wait)
        status = DEAD_KEYS.get(reply["code"], status)
        if status >= 500 or status in PASSING or reply["code"] == "host_not_allowed":
            error = Unreachable(f"{url} answered {status}: {reply['error']}", status=status, retry_after=wait)
            error.code = "busy" if reply["code"] == "busy" else error.code
            raise error
        raise refusal(status, reply)

    def close(self) -> None:
        if "sockets" in vars(self):
            self.sockets.close()
