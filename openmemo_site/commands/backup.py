import os
from pathlib import Path

import click
import django
from django.db import DatabaseError

from openmemo.cli import output
from openmemo_site import backups
from openmemo_site.errors import LaunchError
from openmemo_site.launcher.database import open_store, running_database


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(path: Path, force: bool) -> None:
    """Write the whole installation to one file. The server may be running."""
    if path.exists() and not force:
        raise LaunchError(f"{path} exists. Choose another name, or replace it with --force.")
    with open_store() as postgres:
        from governance import audit
        from governance.actors import Actor
        from governance.ciphers import key_file
        from memory import encryption

        status = encryption.status()
        backups.back_up(path, postgres, keys := sorted({*status.needed, status.key} - {""}))
        try:
            audit.record(Actor.operator(), "store.backup")
        except DatabaseError:  # Full or read-only, which is when a backup matters most.
            output.warn("The database takes no writes, so its audit log does not mention this backup.")
    output.say(f"Wrote {path}. It holds all memory, password hashes and the settings, so keep it private.")
    if keys:
        output.say(
            f"It does not hold the encryption key {', '.join(keys)}. Keep a copy of {key_file()}, apart from it."
        )
    output.say("Also keep any settings that you give as environment variables.")


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(path: Path) -> None:
    """Restore a backup into a new home folder, or into an empty DATABASE_URL."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "openmemo_site.settings"
    django.setup()
    with running_database() as postgres:
        written = backups.restore(path, postgres)
        with open_store():
            from memory import encryption
            from memory.models import Cell

            output.say(f"Restored {Cell.objects.count():,} cells, and all else. `openmemo verify` checks them.")
            if problem := encryption.status().problem:
                output.warn(problem)
    for file in written:
        if file.suffix == ".restored":
            output.say(f"The old settings are in {file}. Check them, and rename it to use them.")
