import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from governance.sql import fetch


def hold_lock(name: str) -> None:
    """Wait for the named lock, and keep it until the transaction ends."""
    assert connection.in_atomic_block
    _call("pg_advisory_xact_lock", name)


def hold_lock_within(name: str, seconds: float) -> bool:
    """As `hold_lock`, but give up after `seconds`. Returns whether the lock is held."""
    deadline = time.monotonic() + seconds
    while not (held := _call("pg_try_advisory_xact_lock", name)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return held


@contextmanager
def advisory_lock(name: str, *, wait: bool = True) -> Iterator[None]:
    """Hold the named lock outside any transaction. With `wait` false, go ahead without it."""
    if wait:
        _call("pg_advisory_lock", name)
    try:
        yield
    finally:
        if wait:
            _call("pg_advisory_unlock", name)


@contextmanager
def lock_if_free(name: str) -> Iterator[bool]:
    """As `advisory_lock`, but it does not wait, and says whether it has the lock."""
    held = _call("pg_try_advisory_lock", name)
    try:
        yield held
    finally:
        if held:
            _call("pg_advisory_unlock", name)


def set_tcp_timeouts(connection: BaseDatabaseWrapper, **signal: object) -> None:
    """Have PostgreSQL give up on us as soon as we would on it. By itself, it keeps a silent session for two hours."""
    given = connection.settings_dict["OPTIONS"]
    with connection.cursor() as cursor:  # Not as startup options, which poolers refuse.
        cursor.execute(
            "SELECT set_config('tcp_keepalives_idle', %s, false), set_config('tcp_keepalives_interval', %s, false), "
            "set_config('tcp_user_timeout', %s, false)",
            [str(given[name]) for name in ("keepalives_idle", "keepalives_interval", "tcp_user_timeout")],
        )


def _call(function: str, name: str) -> bool:
    number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    return bool(fetch(f"SELECT {function}(%s::bigint)", [number])[0][0])
