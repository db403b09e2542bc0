import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from governance.sql import fetch


def hold_lock(name: str) -> None:
    """Wait for the named lock, and keep it until the transaction ends."""
    assert connection.in_atomic_block
    call("pg_advisory_xact_lock", name)


@contextmanager
def taking_turns(name: str, *, wait: bool = True) -> Iterator[None]:
    """Hold the named lock outside any transaction. With `wait` false, go ahead without it."""
    if wait:
        call("pg_advisory_lock", name)
    try:
        yield
    finally:
        if wait:
            call("pg_advisory_unlock", name)


def call(function: str, name: str) -> None:
    number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    fetch(f"SELECT {function}(%s::bigint)", [number])
