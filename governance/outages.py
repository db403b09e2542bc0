import logging

from django.db import InterfaceError, OperationalError
from psycopg.errors import DiskFull, ReadOnlySqlTransaction

log = logging.getLogger(__name__)

STATES = {DiskFull: "out of disk space", ReadOnlySqlTransaction: "read-only"}


def is_outage(error: BaseException) -> bool:
    """Down, full, or read-only, as it is during a failover and at a hosted database's quota."""
    return isinstance(error, OperationalError | InterfaceError) or isinstance(error.__cause__, tuple(STATES))


def state_in(error: BaseException) -> str:
    return next((label for kind, label in STATES.items() if isinstance(error.__cause__ or error, kind)), "unavailable")


def report(error: BaseException) -> str:
    """Logs an outage, and returns what to tell the caller."""
    state, cause = state_in(error), type(error.__cause__ or error).__name__
    log.error("The database is %s", state, extra={"fields": {"cause": cause}})
    return f"The database is {state}. Try again shortly."
