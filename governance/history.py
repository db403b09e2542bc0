"""What makes a table history: the database refuses to change it, and its rows are chained."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from django.db import migrations
from django.db.models import QuerySet

from governance.models import Version
from governance.sql import switched_on


def append_only(table: str) -> migrations.RunSQL:
    return migrations.RunSQL(
        f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewriting_history()",
        f"DROP TRIGGER append_only ON {table}",
    )


def erasable(table: str, operation: str) -> migrations.RunSQL:
    """As `append_only`, but for one operation while an end user is being erased."""
    trigger = f"CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} FOR EACH STATEMENT"
    return migrations.RunSQL(
        f"{trigger} EXECUTE FUNCTION refuse_unless_erasing('{operation}')",
        f"{trigger} EXECUTE FUNCTION refuse_rewriting_history()",
    )


def erasing() -> AbstractContextManager[None]:
    """Inside this, and only here, the database lets versions be deleted and audit rows be updated."""
    return switched_on("openmemo.erasing")


def delete(*row_sets: QuerySet[Any]) -> None:
    """Delete rows that point to each other, which Django would refuse. The database checks at the commit."""
    for rows in row_sets:
        rows._raw_delete(rows.db)


def first_broken_link(versions: Iterable[Version]) -> int | None:
    """The number of the first version that is missing or altered. They must come oldest first."""
    previous = ""
    for number, version in enumerate(versions, 1):
        if version.number != number or version.previous_hash != previous or not version.is_sealed:
            return number
        previous = version.hash
    return None
