"""What makes a table history: the database refuses to change it, and its rows are chained."""

from collections.abc import Iterable

from django.db import migrations

from governance.models import Version


def append_only(table: str) -> migrations.RunSQL:
    return migrations.RunSQL(
        f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewriting_history()",
        f"DROP TRIGGER append_only ON {table}",
    )


def first_broken_link(versions: Iterable[Version]) -> int | None:
    """The number of the first version that is missing or altered. They must come oldest first."""
    previous = ""
    for number, version in enumerate(versions, 1):
        if version.number != number or version.previous_hash != previous or not version.is_sealed:
            return number
        previous = version.hash
    return None
