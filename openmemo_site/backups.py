"""A whole installation in one file: a dump of its database, and its settings. Never its encryption keys."""

import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from psycopg.pq import Conninfo

from openmemo.version import __version__
from openmemo_site.errors import LaunchError, database_lost
from openmemo_site.postgres.cluster import ManagedPostgres
from openmemo_site.postgres.programs import client_program

FORMAT, VERSION = "openmemo-backup", 1
MANIFEST, DUMP = "manifest.json", "database.dump"
# Where each is in the home folder, and where a restore puts it. The settings may name the old database.
FILES = {"secrets/secret-key": "secrets/secret-key", "config.toml": "config.toml.restored"}
CONNECTION_LOST = re.compile(
    "server closed the connection|terminating connection|no connection to the server|connection to server .* failed"
)
OTHER_VERSION = re.compile("server version mismatch|unsupported version|unrecognized configuration parameter")


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Open a file to write, which only its owner may read, and which appears only once it is complete."""
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, finished := Path(f"{draft.name}.whole"))
            finished.replace(path)
    except OSError as error:
        raise LaunchError(f"{path} cannot be written: {error.strerror}.") from error


def run(program: str, postgres: ManagedPostgres | None, *arguments: str | Path) -> None:
    major = connection.get_database_version()[0]
    path = postgres.programs().folder / program if postgres else client_program(settings.CONFIG, program, major)
    if not path.is_file():
        raise LaunchError(f"There is no {path}. Set OPENMEMO_POSTGRES_BIN to a folder that has it.")
    given = connection.get_connection_params()  # With what the URL's query says, such as `host`.
    environment = {
        variable: str(given[name])
        for option in Conninfo.get_defaults()
        if given.get(name := option.keyword.decode()) and (variable := (option.envvar or b"").decode())
    }
    done = subprocess.run(
        [path, *arguments], env=os.environ | environment | {"LC_MESSAGES": "C"}, capture_output=True, text=True
    )
    if done.returncode and CONNECTION_LOST.search(done.stderr):
        raise database_lost()
    if done.returncode:
        hint = (
            "\nSet OPENMEMO_POSTGRES_BIN to programs of the database's version."
            if OTHER_VERSION.search(done.stderr)
            else ""
        )
        raise LaunchError(f"{program} failed: {done.stderr.strip()[:1000]}{hint}")


def back_up(path: Path, postgres: ManagedPostgres | None, keys: list[str]) -> None:
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "openmemo": __version__,
        "encryption_keys": keys,
        "created_at": timezone.now().isoformat(),
        "migrations": list(MigrationRecorder(connection).applied_migrations()),
    }
    with (
        atomic_write(path) as file,
        tempfile.TemporaryDirectory(dir=path.parent) as folder,
        tarfile.open(fileobj=file, mode="w") as archive,
    ):
        run("pg_dump", postgres, "--format=custom", "--file", Path(folder, DUMP))
        entry = tarfile.TarInfo(MANIFEST)
        entry.size = len(raw := json.dumps(manifest).encode())
        archive.addfile(entry, io.BytesIO(raw))
        archive.add(Path(folder, DUMP), DUMP)
        for name in FILES:
            if (source := settings.HOME.path / name).exists():
                archive.add(source.resolve(), name)


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    if not (found := archive.extractfile(name)):
        raise KeyError(name)
    return found


def _require_restorable(manifest: dict[str, Any]) -> None:
    known = MigrationLoader(None).disk_migrations
    if (
        manifest["format"] != FORMAT
        or manifest["version"] != VERSION
        or any(tuple(migration) not in known for migration in manifest["migrations"])
    ):
        raise LaunchError("This backup is from a later version of OpenMemo. Upgrade first.")
    if connection.introspection.table_names():
        raise LaunchError(
            "A restore never overwrites an installation, and this database is in use. "
            "Set OPENMEMO_HOME to a new folder, or DATABASE_URL to an empty database."
        )


def restore(path: Path, postgres: ManagedPostgres | None) -> list[Path]:
    """Restore a backup into an empty database. Returns the files that it wrote. Raises LaunchError."""
    try:
        with tarfile.open(path) as archive, tempfile.NamedTemporaryFile(dir=settings.HOME.path) as dump:
            _require_restorable(json.load(_member(archive, MANIFEST)))
            files = {
                settings.HOME.path / FILES[name]: _member(archive, name).read()
                for name in archive.getnames()
                if name in FILES
            }
            shutil.copyfileobj(_member(archive, DUMP), dump)
            dump.flush()
            flags = ["--single-transaction", "--no-owner", "--no-privileges", "--no-comments"]
            run("pg_restore", postgres, *flags, "--dbname", connection.settings_dict["NAME"], dump.name)
    except (tarfile.TarError, KeyError, ValueError, TypeError, EOFError, OSError) as error:
        raise LaunchError(f"{path} is not a whole OpenMemo backup, so nothing was restored.") from error
    for target, content in files.items():
        with atomic_write(target) as file:
            file.write(content)
    return list(files)
