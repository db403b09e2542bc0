"""Embedding just after a write has been answered, instead of just before.

A web process takes on only a few seconds of such work; beyond that, writes embed before they answer. A recall first
finishes whatever of it lies in its own scope, so no reader can tell. If the process dies, the worker takes over.
"""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from django.db import close_old_connections, transaction

from governance import schedules
from governance.sql import fetch
from memory import jobs
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.inference.runtime import give_way
from memory.models import Passage
from memory.storage.embedding_backlog import embed_waiting

log = logging.getLogger(__name__)
ROOM = 100_000  # Characters.
STEP = 32
GATHERING_SECONDS = 0.25  # Passages that are embedded together cost less each.


class Background:
    def __init__(self) -> None:
        self.running = False
        self.sizes: dict[int, int] = {}  # Of the passages taken on, by id.
        self.changed = threading.Condition()

    def start(self) -> None:
        self.running = True
        threading.Thread(target=self.run, name="embedding", daemon=True).start()

    def has_room_for(self, characters: int) -> bool:
        with self.changed:
            return self.running and sum(self.sizes.values()) + characters <= ROOM

    def take_on(self, passages: Collection[Passage]) -> None:
        with self.changed:
            self.sizes |= {passage.pk: passage.end - passage.start for passage in passages}
            self.changed.notify()

    def run(self) -> None:
        give_way()
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.sizes)
            if len(self.sizes) < STEP:
                time.sleep(GATHERING_SECONDS)
            self.step()

    def step(self) -> None:
        with self.changed:
            ids = list(self.sizes)[:STEP]
        try:
            close_old_connections()
            with suppress(ModelUnavailable), transaction.atomic():
                free = "SELECT passage_id FROM memory_waitingpassage WHERE passage_id = ANY(%s) FOR UPDATE SKIP LOCKED"
                embed_waiting(embedder(), [passage for [passage] in fetch(free, [ids])])
            for job in (jobs.EMBED, jobs.PACK, jobs.CHECK):
                schedules.wake(job)
        except Exception as error:  # This thread must outlive a database that restarts.
            log.warning("Embedding failed, and is left to the worker: %s", type(error).__name__)
        with self.changed:
            for passage in ids:
                del self.sizes[passage]


BACKGROUND = Background()
