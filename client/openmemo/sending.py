"""Getting writes to the server: at once if it can be reached, and otherwise later."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from openmemo.errors import KeyRefused, NotConfigured, NotFound, OpenMemoError, Refused, Unreachable
from openmemo.spool import WAITING, Entry, Spool
from openmemo.transport import Request, Transport, encoded

HANDLE = "spooled:"  # And an idempotency key. It stands for the id of a cell that has none yet.
ID = re.compile(rf"[0-9a-f]{{8}}(-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}|{HANDLE}.+")
NAMED = re.compile(rf"{HANDLE}([^/]+)")
ABANDONED_AFTER = 60
CATCHING_UP = 1.0  # Seconds that a call spends on older writes before its own.
MOST_FAILURES = 5


class Replay(NamedTuple):
    entry: Entry
    outcome: str  # The server's; or failed, or waiting.


def cell_path(cell_id: object, part: str = "") -> str:
    if not ID.fullmatch(named := str(cell_id).strip()):
        raise NotFound(f"No entry has the id {named[:80]!r}. Give the whole id.", status=404, code="not_found")
    return f"cells/{quote(named, safe=':', errors='replace')}" + (f"/{part}" if part else "")


class Sender:
    def __init__(self, transport: Transport, spool: Spool | None, warn: Callable[[str], None]) -> None:
        self.transport, self.spool, self.warn = transport, spool, warn
        self.fingerprint = transport.credentials.fingerprint

    def write(self, request: Request) -> dict[str, Any]:
        """Send a write. Returns the server's reply, or one with the outcome `spooled`. A refusal is raised."""
        entry = self._entry_for(request)
        if not self.spool:
            return self.transport.call(self.resolved(request._replace(body=entry.body)))
        try:
            self.spool.add(entry)
        except OSError as error:
            return self.without_spool(request._replace(body=entry.body), error)
        try:
            self.catch_up(before=entry)
            reply = self.send(entry, late=False)
        except Unreachable as error:
            self.spool.keep(entry)
            message = f"{error} The write is saved on this machine, and is sent by a later call or `openmemo drain`."
            return {"id": handle_of(entry), "outcome": "spooled", "message": message}
        except KeyRefused as error:
            kept = self.spool.fail(entry, str(error))
            raise KeyRefused(f"{error} The write is kept in {kept}.", status=error.status, code=error.code) from None
        except Refused:
            self.spool.remove(entry)  # Its writer is told, and still has it.
            raise
        self.spool.remove(entry)
        return reply

    def leave(self, request: Request, seconds: float) -> None:
        """Spool a write whose answer nobody waits for, and try for so many seconds to send it. It never raises."""
        entry = self._entry_for(request)
        try:
            if self.spool:
                self.spool.add(entry, WAITING)
                return self.catch_up_if_possible(seconds)
        except OSError as error:
            self.warn(f"A record could not be saved on this machine: {error}")
        try:
            self.send(entry, late=False, timeout=max(seconds, CATCHING_UP))
        except OpenMemoError as error:
            self.warn(f"A record was lost. {error}")

    def _entry_for(self, request: Request) -> Entry:
        entry_id, body = Entry.new_id(), json.loads(encoded(request.body or {}))
        body["idempotency_key"] = body.get("idempotency_key") or entry_id
        body |= {"stamp": int(entry_id.partition("-")[0])} if changes_at_once(request.path) else {}
        url = self.transport.credentials.url
        return Entry(entry_id, time.time(), self.fingerprint, url, request.method, request.path, body)

    def without_spool(self, request: Request, cause: OSError) -> dict[str, Any]:
        """A full or read-only disk need not stop a write that the server can take."""
        try:
            return self.transport.attempt(self.resolved(request))
        except Unreachable as error:
            raise NotConfigured(f"{error} Nor could the write be saved on this machine: {cause}") from error

    def send(self, entry: Entry, *, late: bool = True, timeout: float | None = None) -> dict[str, Any]:
        request = self.resolved(Request(entry.method, entry.path, entry.body), timeout)
        if late and changes_at_once(entry.path):
            waited = max(1, round((time.time() - entry.created) * 1000))
            request = request._replace(body={**(request.body or {}), "waited": waited})
        reply = self.transport.attempt(request, timeout)
        if "outcome" not in reply:
            raise Unreachable(f"{self.transport.credentials.url} did not answer as OpenMemo does.")
        return reply

    def resolved(self, request: Request, timeout: float | None = None) -> Request:
        """With the real id in place of a spooled write's handle."""
        who = {name: (request.body or request.query or {}).get(name) for name in ("agent_id", "user_id")}

        def real_id(key: str) -> str:
            lookup = Request("GET", f"writes/{key}", query=who)
            if not (found := self.transport.attempt(lookup, timeout)["id"]):
                raise NotFound("That write stored nothing.", status=404, code="not_found")
            return found

        if request.body and (named := NAMED.fullmatch(str(request.body.get("belief_id")))):
            request = request._replace(body={**request.body, "belief_id": real_id(quote(named[1], safe=""))})
        return request._replace(path=NAMED.sub(lambda named: real_id(named[1]), request.path))

    def catch_up(self, before: Entry | None = None, seconds: float = CATCHING_UP) -> None:
        """Send older writes for a moment. Raises Unreachable if one that `before` must follow is still waiting."""
        if not self.spool:
            return
        deadline, older = time.monotonic() + seconds, list(self.own(ABANDONED_AFTER))
        if before:  # One that it follows may be a killed process's, however recent.
            left_behind = {other.id for other in older}
            earlier = (other for other in self.own(0) if other.id < before.id)
            older = [other for other in earlier if follows(before, other) or other.id in left_behind]
        waiting: list[Entry] = []
        for entry in older:
            held_up = (left := deadline - time.monotonic()) <= 0 or any(follows(entry, other) for other in waiting)
            # A reader does not wait for a slow one. The server finishes it, and the next try gets its outcome.
            if held_up or self.replay(entry, None if before else left).outcome == "waiting":
                waiting.append(entry)
        if before and any(follows(before, other) for other in waiting):
            raise Unreachable("An earlier write to this entry is still waiting.")

    def catch_up_if_possible(self, seconds: float = CATCHING_UP) -> None:
        with suppress(OpenMemoError, OSError):
            self.catch_up(seconds=min(seconds, CATCHING_UP))

    def drain(self) -> Iterator[Replay]:
        waiting: list[Entry] = []
        for entry in list(self.own(0)):
            done = Replay(entry, "waiting") if any(follows(entry, other) for other in waiting) else self.replay(entry)
            if done.outcome == "waiting":
                waiting.append(entry)
            yield done

    def drop_writes_about(self, user_id: str) -> None:
        """Sent after an erasure, they would bring that end user back."""
        if not self.spool:
            return
        for entry in list(self.own(0)):
            if entry.body.get("user_id") == user_id:
                self.spool.remove(entry)

    def own(self, sending_for: float) -> Iterator[Entry]:
        """Only the key that made a write sends it, or it would be stored under another's name."""
        assert self.spool
        return (entry for entry in self.spool.pending(sending_for=sending_for) if entry.sender == self.fingerprint)

    def replay(self, entry: Entry, timeout: float | None = None) -> Replay:
        assert self.spool
        try:
            outcome = self.send(entry, timeout=timeout)["outcome"]
        except Refused as error:
            if error.code == "erased":  # Kept, it would be the last trace of them.
                self.spool.remove(entry)
                return Replay(entry, "erased")
            return self.give_up(entry, error)
        except Unreachable as error:
            if error.status != 500:
                raise
            entry.failures += 1  # The server is up and trips over this one, which must not hold up the rest.
            if entry.failures >= MOST_FAILURES:
                return self.give_up(entry, error)
            self.spool.keep(entry)
            self.spool.add(entry, WAITING)
            return Replay(entry, "waiting")
        self.spool.remove(entry)
        return Replay(entry, outcome)

    def give_up(self, entry: Entry, cause: OpenMemoError) -> Replay:
        assert self.spool
        self.warn(f"Refused a write that had waited: {cause} It is kept in {self.spool.fail(entry, str(cause))}.")
        return Replay(entry, "failed")


def changes_at_once(path: str) -> bool:
    """A person reads a proposal or a flag beside the cell as it is by then, so their age does not matter."""
    return not path.endswith(("/proposals", "/flags", "/exception"))


def handle_of(entry: Entry) -> str:
    about_a_cell = entry.path.startswith("cells/") and entry.path != "cells/keyed"
    return entry.path.split("/")[1] if about_a_cell else HANDLE + entry.body["idempotency_key"]


def follows(later: Entry, earlier: Entry) -> bool:
    """Whether both are about one cell, so that their order matters. Any two claims may be about one belief."""
    if later.path.startswith("beliefs/") and earlier.path.startswith("beliefs/"):
        return True
    if later.path == f"violations/{earlier.body.get('id')}/exception":
        return True
    same_key = "key" in later.body and later.body["key"] == earlier.body.get("key")
    return same_key or handle_of(later) == handle_of(earlier)
