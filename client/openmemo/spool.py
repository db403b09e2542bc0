"""Writes on the disk, from before they are sent until the server has answered.

Each carries an idempotency key, so sending it twice is harmless, and no process needs a lock.
"""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from openmemo import files

FORMAT = 1
# A write is `sending` while the process that made it waits for the answer, or if that process died.
SENDING, WAITING = ".sending", ".json"
STAMPING, last_stamp = threading.Lock(), 0
FIELDS = ("id", "created", "sender", "url", "method", "path", "body", "failures", "reason")


class Entry(SimpleNamespace):
    """Not a dataclass: every hook imports this, and would take a sixth longer."""

    def __init__(
        self,
        id: str,
        created: float,
        sender: str,
        url: str,
        method: str,
        path: str,
        body: dict[str, Any],
        failures: int = 0,
        reason: str = "",
    ) -> None:
        self.id, self.created, self.url, self.method, self.path, self.body = id, created, url, method, path, body
        self.sender = sender  # A fingerprint of the key, never the key.
        self.failures, self.reason = failures, reason  # Times that the server failed on this very request, and why.

    @staticmethod
    def new_id() -> str:
        """In order within a process, even if the clock is coarse or steps back."""
        global last_stamp
        with STAMPING:
            last_stamp = max(time.time_ns() // 1000, last_stamp + 1)
            return f"{last_stamp:020}-{os.urandom(8).hex()}"

    @property
    def summary(self) -> str:
        text = next(filter(None, map(self.body.get, ("content", "claim", "progress", "detail"))), "")
        return f"{self.method} {self.path} {text}".strip()


class Spool:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or files.client_folder() / "spool"
        self.failed_folder = self.folder / "failed"

    def add(self, entry: Entry, state: str = SENDING) -> None:
        self.save(self.folder / f"{entry.id}{state}", entry)

    def save(self, path: Path, entry: Entry) -> None:
        files.write_json(path, {"format": FORMAT, **vars(entry)}, durable=True)

    def keep(self, entry: Entry) -> None:
        """Leave it for any process to send."""
        with suppress(FileNotFoundError):  # Another has sent it, or has done this.
            files.replace(self.folder / f"{entry.id}{SENDING}", self.folder / f"{entry.id}{WAITING}")

    def remove(self, entry: Entry) -> None:
        for state in (SENDING, WAITING):
            with suppress(OSError):  # One that stays is sent again, and changes nothing.
                (self.folder / f"{entry.id}{state}").unlink()

    def fail(self, entry: Entry, reason: str) -> Path:
        entry.reason = reason
        self.save(path := self.failed_folder / f"{entry.id}{WAITING}", entry)
        self.remove(entry)
        return path

    def requeue(self, entry: Entry) -> None:
        entry.failures, entry.reason = 0, ""
        self.add(entry, WAITING)
        (self.failed_folder / f"{entry.id}{WAITING}").unlink(missing_ok=True)

    def pending(self, *, sending_for: float = 0) -> Iterator[Entry]:
        """Oldest first. One that is being sent counts once that has gone on for so many seconds."""
        for path in listing(self.folder):
            try:
                if sending_for and path.suffix == SENDING and time.time() - path.stat().st_mtime < sending_for:
                    continue
                if entry := read(path):
                    yield entry
            except OSError:  # Another process has sent it, or has it open.
                continue
            except (ValueError, TypeError, KeyError):
                self.set_aside(path)

    def set_aside(self, path: Path) -> None:
        files.make_folder(self.failed_folder)
        with suppress(FileNotFoundError):
            files.replace(path, self.failed_folder / f"{path.stem}.damaged")

    def failed(self) -> list[Entry]:
        entries = []
        for path in listing(self.failed_folder):
            with suppress(OSError, ValueError, TypeError, KeyError):
                entries.append(read(path))
        return list(filter(None, entries))

    def damaged(self) -> list[Path]:
        return sorted(self.failed_folder.glob("*.damaged"))

    def passed_over(self) -> list[Path]:
        """The files that `pending` leaves where they are: of a later format, or not ours to open."""
        paths, waiting = listing(self.folder), {entry.id for entry in self.pending()}
        return [path for path in paths if path.stem not in waiting and path.exists()]


def listing(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.suffix in (SENDING, WAITING))
    except OSError:
        return []


def read(path: Path) -> Entry | None:
    """None for a later format, which is left for the client that wrote it."""
    stored = json.loads(path.read_bytes())
    if stored["format"] > FORMAT:
        return None
    entry = Entry(**{name: stored[name] for name in FIELDS})
    if entry.id != path.stem or not isinstance(entry.body, dict) or not isinstance(entry.created, int | float):
        raise ValueError(path)
    return entry
