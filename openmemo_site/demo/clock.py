"""History is sealed with its time and cannot be dated back afterwards, so the demo sets the clock back instead."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from typing import Any
from unittest.mock import patch


@contextmanager
def days_ago(days: float) -> Iterator[None]:
    """Django's clock, in this process. The database's stays as it is."""

    class Earlier(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> Any:
            return datetime.now(tz) - timedelta(days=days)

    with patch("django.utils.timezone.datetime", Earlier):
        yield
