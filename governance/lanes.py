"""Each kind of request has a bounded share of a web process, and each caller a bounded share of that.

A request first takes a place in its lane, or is refused at once. It then waits for a turn, and only then may work.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import connection

from governance.errors import Busy, OverShare


class Share(NamedTuple):
    in_all: int
    each: int  # For one caller.


@dataclass(eq=False)
class Lane:
    work: str
    places: Share
    turns: Share
    patience: float  # Seconds that a request may wait for its turn.
    placed: Counter[str] = field(default_factory=Counter)
    running: Counter[str] = field(default_factory=Counter)
    waiting: list["Ticket"] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def admit(self, caller: str) -> None:
        with self.lock:
            if self.placed[caller] >= self.places.each:
                raise OverShare(f"Too many of your requests for {self.work} are under way. Try again shortly.")
            if self.placed.total() >= self.places.in_all:
                raise self.busy()
            self.placed[caller] += 1

    def wait_for_turn(self, ticket: "Ticket") -> None:
        with self.lock:
            self.waiting.append(ticket)
            self._give_turns()
        ticket.turn.wait(self.patience)
        with self.lock:
            if not ticket.turn.is_set():
                self.waiting.remove(ticket)
                raise self.busy()

    def leave(self, ticket: "Ticket") -> None:
        with self.lock:
            self.placed -= Counter([ticket.caller])
            if ticket.turn.is_set():
                ticket.turn.clear()
                self.running -= Counter([ticket.caller])
                self._give_turns()

    def busy(self) -> Busy:
        return Busy(f"The server is busy with {self.work}. Try again shortly.")

    def _give_turns(self) -> None:
        """To whoever has fewest under way, so that a caller with many waiting delays only itself."""
        while self.waiting and self.running.total() < self.turns.in_all:
            ticket = min(self.waiting, key=lambda ticket: self.running[ticket.caller])
            if self.running[ticket.caller] >= self.turns.each:
                return
            self.waiting.remove(ticket)
            self.running[ticket.caller] += 1
            ticket.turn.set()


RULES = Lane("rules", places=Share(64, 48), turns=Share(6, 4), patience=10)
ORDINARY = Lane("reads and writes", places=Share(64, 48), turns=Share(6, 4), patience=20)
JUDGING = Lane("judging", places=Share(12, 4), turns=Share(2, 1), patience=20)
BULK = Lane("uploads and other long work", places=Share(12, 4), turns=Share(3, 1), patience=60)
# A client that has waited for a while asks whether the server still lives, which must not queue behind its own request.
PROBES = Lane("probes", places=Share(32, 24), turns=Share(2, 1), patience=10)
LANES = (PROBES, RULES, ORDINARY, JUDGING, BULK)


@dataclass(eq=False)
class Ticket:
    caller: str
    lane: Lane
    turn: threading.Event = field(default_factory=threading.Event)
    waited: float = 0

    def wait_for_turn(self) -> None:
        start = time.monotonic()
        self.lane.wait_for_turn(self)
        self.waited += time.monotonic() - start


TICKET: ContextVar[Ticket | None] = ContextVar("ticket", default=None)


@contextmanager
def place_in(lane: Lane, caller: str) -> Iterator[Ticket]:
    """Hold a place, and any turn that is taken meanwhile. Raises Busy."""
    lane.admit(caller)
    TICKET.set(ticket := Ticket(caller, lane))
    try:
        yield ticket
    finally:
        TICKET.set(None)
        ticket.lane.leave(ticket)


def move_to(lane: Lane, *, holds_no_locks: bool = False) -> None:
    """Move a request that has turned out to be of another kind, and wait for its turn there. Raises Busy.

    Slow work stays where it is. So does one that is in a transaction, since others may be waiting for its locks.
    """
    ticket = TICKET.get()
    if not ticket or ticket.lane in (lane, JUDGING, BULK) or connection.in_atomic_block:
        return
    lane.admit(ticket.caller)
    ticket.lane.leave(ticket)
    ticket.lane = lane
    if holds_no_locks and lane.waiting:  # Or a long queue would take all the database's connections.
        connection.close()
    ticket.wait_for_turn()
