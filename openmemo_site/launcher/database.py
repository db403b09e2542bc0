"""Make the database, managed or external, ready for Django."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click
import django
from django.core.management import call_command
from django.db import DatabaseError, connection, connections
from django.db import Error as DatabaseFailure
from django.db.migrations.executor import MigrationExecutor

from governance import outages
from openmemo_site.config import load_config
from openmemo_site.errors import LaunchError, database_lost
from openmemo_site.home import Home
from openmemo_site.launcher.child import collect_less_often
from openmemo_site.postgres.cluster import ManagedPostgres
from openmemo_site.postgres.programs import OLDEST_PGVECTOR

MIGRATION_LOCK = 0x6F6D656D6F
PGVECTOR_VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'vector'"


@contextmanager
def running_database() -> Iterator[ManagedPostgres | None]:
    """Raises LaunchError if the database goes away meanwhile."""
    config = load_config()
    postgres = None if config.database_url else ManagedPostgres(Home.open(), config)
    with postgres.running() if postgres else nullcontext():
        try:
            yield postgres
        except DatabaseFailure as error:
            if not outages.is_outage(error):
                raise
            raise database_lost(outages.state_in(error)) from error


@contextmanager
def open_store() -> Iterator[ManagedPostgres | None]:
    """Set Django up, with its database running, checked and migrated. Raises LaunchError."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "openmemo_site.settings"
    collect_less_often()
    django.setup()
    with running_database() as postgres:
        try:
            with _migration_lock():
                _check_pgvector()
                migrate(postgres)
            yield postgres
        finally:
            connections.close_all()


@contextmanager
def _migration_lock() -> Iterator[None]:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield
    except DatabaseError as error:
        given, reason = connection.get_connection_params(), str(error).strip().splitlines()[0]
        if not load_config().database_url:
            raise LaunchError(f"The database cannot be used: {reason}\nSee {Home.open().log('postgres')}.") from error
        raise LaunchError(
            f"The database {given['dbname']!r} on {given.get('host', 'this machine')} cannot be used: {reason}\n"
            "It must be running, in UTF-8, with pgvector 0.8 or later, and its user must be able to create "
            "tables. Check DATABASE_URL, or unset it to use the managed database."
        ) from error
    finally:
        connection.close()


def _check_pgvector() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        if (encoding := cursor.fetchone()[0]) != "UTF8":
            raise DatabaseError(f"its encoding is {encoding}.")
        cursor.execute(PGVECTOR_VERSION)
        if not cursor.rowcount:  # Asked first, since a read-only database refuses even IF NOT EXISTS.
            try:
                cursor.execute("CREATE EXTENSION vector")
            except DatabaseError as error:
                raise DatabaseError(
                    f"pgvector is missing. Install it, and run CREATE EXTENSION vector as a superuser: {error}"
                ) from error
            cursor.execute(PGVECTOR_VERSION)
        version = cursor.fetchone()[0]
        if tuple(map(int, version.split(".")[:2])) < OLDEST_PGVECTOR:
            raise DatabaseError(f"it has pgvector {version}. Upgrade it, and run ALTER EXTENSION vector UPDATE.")
        # A build for a newer processor dies here, rather than at an agent's first recall.
        cursor.execute("SELECT array_fill(1, ARRAY[64])::halfvec <=> array_fill(2, ARRAY[64])::halfvec")


def migrate(postgres: ManagedPostgres | None = None) -> None:
    executor = MigrationExecutor(connection)
    applied, known = executor.loader.applied_migrations, executor.loader.disk_migrations
    if unknown := sorted(applied.keys() - known.keys()):
        raise LaunchError(
            f"This database is from a later version of OpenMemo: it has the migration {'.'.join(unknown[-1])}. "
            f"Upgrade, or restore a backup from before into a new home. Those of upgrades are in {Home.open().backups}."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if applied and postgres:
            from openmemo_site.backups import back_up  # It needs Django to be set up.

            (folder := Home.open().backups).mkdir(mode=0o700, exist_ok=True)
            # Not by the time, or a migration that fails at each restart would fill the disk.
            path = folder / f"before-upgrade-{len(applied)}.tar"
            click.echo(f"Backing up the database to {path}...", err=True)
            back_up(path, postgres, [])
        click.echo("Migrating the database...", err=True)
        call_command("migrate", interactive=False, verbosity=0)
