import logging

from django.db import InterfaceError, OperationalError
from psycopg.errors import DiskFull, ReadOnlySqlTransaction

log = logging.getLogger(__name__)

STATES = {DiskFull: "out of disk space", ReadOnlySqlTransaction: "read-only"}


def is_outage(error: BaseException) -> bool:
    """Down, full, or read-only, as it is during a failover and at a hosted database's quota."""
    return isinstance(error, OperationalError | InterfaceError) or isinstance(error.__cause__, tuple(STATES))


def report(error: BaseException) -> str:
    """Logs an outage, and returns what to tell the caller."""
    cause = error.__cause__ or error
    state = next((label for kind, label in STATES.items() if isinstance(cause, kind)), "unavailable")
    log.error("The database is %s", state, extra={"fields": {"cause": type(cause).__name__}})
    return f"The database is {state}. Try again shortly."
