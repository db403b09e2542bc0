"""A limit on how long the database may keep a caller that has something better to do than wait."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError
from psycopg.errors import QueryCanceled

from governance.sql import DEADLINE, OutOfTime, fetch

LONGEST_STATEMENT = "1s"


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


def ran_out(error: Exception) -> bool:
    return isinstance(error, OutOfTime) or isinstance(error.__cause__, QueryCanceled)
