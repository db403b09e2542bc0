"""Watching a folder, by polling: that works on every file system, network and container mounts included."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from openmemo.code.extraction import extract_from_source
from openmemo.code.facts import Extraction, Unreadable
from openmemo.code.languages import language_of
from openmemo.code.sources import Tree


@dataclass(frozen=True)
class WatchEvent:
    event_type: str  # created, modified or deleted
    path: str
    extraction: Extraction | None = None


Callback = Callable[[WatchEvent], object]


class FileWatcher:
    def __init__(self, path: str | os.PathLike[str], exclude: Iterable[str] = ()) -> None:
        self.tree = Tree(path, exclude)
        self.stamps = dict(self.tree.files())
        self.callbacks: list[Callback] = []
        self.stopping = threading.Event()

    def on_change(self, callback: Callback) -> Callback:
        """Register a callback for every event, and return it, so that this works as a decorator."""
        self.callbacks.append(callback)
        return callback

    def check_once(self) -> list[WatchEvent]:
        """Return the changes since the last check, after passing each to the callbacks."""
        before, self.stamps = self.stamps, dict(self.tree.files())
        changed = [path for path in sorted({*before, *self.stamps}) if before.get(path) != self.stamps.get(path)]
        events = [self.event(path, path in before) for path in changed]
        for event in events:
            for callback in self.callbacks:
                try:
                    callback(event)
                except Exception:  # Or the other files' changes would never be told.
                    logging.getLogger("openmemo").exception("A callback failed on %s.", event.path)
        return events

    def event(self, path: str, existed: bool) -> WatchEvent:
        whole, extraction = str(Path(self.tree.root, path)), None
        if path not in self.stamps:
            return WatchEvent("deleted", whole)
        if language := language_of(path):
            with suppress(Unreadable):
                extraction = extract_from_source(self.tree.read(path), language.name, whole)
        return WatchEvent("modified" if existed else "created", whole, extraction)

    def start(self, interval: float = 2) -> threading.Thread:
        """Start polling, and return at once. Callbacks run on the returned thread, until `stop`."""
        self.stopping = stopping = threading.Event()

        def run() -> None:
            while not stopping.wait(interval):
                with suppress(Unreadable):
                    self.check_once()

        (thread := threading.Thread(target=run, daemon=True)).start()
        return thread

    def stop(self) -> None:
        self.stopping.set()
