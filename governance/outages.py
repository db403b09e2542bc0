from django.db import InterfaceError, OperationalError
from psycopg.errors import ReadOnlySqlTransaction

MESSAGE = "The database is unavailable. Try again shortly."


def is_outage(error: BaseException | None) -> bool:
    """Down, full, or read-only, as it is during a failover and at a hosted database's quota."""
    cause = error and error.__cause__
    return isinstance(error, OperationalError | InterfaceError) or isinstance(cause, ReadOnlySqlTransaction)
