"""A limit on how long the database may keep a caller that has something better to do than wait."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from django.db import DatabaseError
from psycopg.errors import QueryCanceled

from governance import lanes
from governance.sql import DEADLINE, OutOfTime, fetch

LONGEST_STATEMENT = "1s"
SECONDS_FOR_MEMORIES = 2.5
LONGEST_WAIT = 1.0  # For its turn. After a longer one, others are waiting too, and rules alone are quickest.


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Inside this, no statement runs for long, and `fetch` starts none late. `ran_out` knows both errors."""
    fetch("SELECT set_config('statement_timeout', %s, false)", [LONGEST_STATEMENT])
    token = DEADLINE.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        DEADLINE.reset(token)
        with suppress(DatabaseError):  # Then the session has gone, and its setting with it.
            fetch("RESET statement_timeout")


def for_memories() -> AbstractContextManager[None]:
    """The limit on what goes beside an agent's rules. A person at the simulator can wait for everything."""
    if not ((ticket := lanes.TICKET.get()) and ticket.lane is lanes.RULES):
        return nullcontext()
    return within(0 if ticket.waited > LONGEST_WAIT else SECONDS_FOR_MEMORIES)


def ran_out(error: Exception) -> bool:
    return isinstance(error, OutOfTime) or isinstance(error.__cause__, QueryCanceled)
