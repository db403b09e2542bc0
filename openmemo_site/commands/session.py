import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from governance.actors import Actor


@contextmanager
def operator_session() -> Iterator["Actor"]:
    """Open the store for a server command. Whoever has this shell is an admin."""
    from openmemo_site.launcher.database import open_store

    with open_store():
        from governance.actors import Actor
        from governance.errors import Refusal

        try:
            yield Actor.operator()
        except Refusal as refusal:
            raise click.ClickException(refusal.in_words) from refusal


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=lambda v: v.isoformat() if isinstance(v, datetime) else str(v)))
