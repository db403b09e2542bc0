"""The managed PostgreSQL: a private cluster in the home folder, reached through a Unix socket."""

import fcntl
import json
import os
import pwd
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import click
import psutil
import psycopg

from openmemo_site.config import Config, is_root
from openmemo_site.errors import LaunchError
from openmemo_site.home import Home
from openmemo_site.postgres.locks import exclusive, try_exclusive
from openmemo_site.postgres.programs import Programs, find_programs

NAME = "openmemo"
START_SECONDS = 300  # Recovery after a crash can be slow.
CONNECTIONS_A_PROCESS = 40
SERVER_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "random_page_cost": "1.1",
    "max_wal_size": "2GB",
    "jit": "off",
    "autovacuum_naptime": "10s",  # So that the planner soon knows of an import.
    # Failed statements and their details would put remembered text in the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class ManagedPostgres:
    def __init__(self, home: Home, config: Config) -> None:
        self.home = home
        self.config = config
        self.data = home.postgres / "data"
        self.choice = home.path / "postgres.json"
        self.child: subprocess.Popen[bytes] | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each user holds a shared lock. The first to come starts the server, and the last to go stops it."""
        with self.home.lock("postgres-users").open("a") as users:
            try:
                with exclusive(self.home.lock("postgres")):
                    fcntl.flock(users, fcntl.LOCK_SH)
                self.ensure_started()
                yield
            finally:
                self.stop_if_unused(users)

    def stop_if_unused(self, users: IO[str]) -> None:
        with exclusive(self.home.lock("postgres")):
            if try_exclusive(users):
                self.stop()
            fcntl.flock(users, fcntl.LOCK_UN)

    def ensure_started(self) -> None:
        with exclusive(self.home.lock("postgres")):
            if not self.postmaster():
                self.start()
            with self.connect() as connection:
                if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [NAME]).fetchone():
                    connection.execute(f"CREATE DATABASE {NAME}")

    def postmaster(self) -> psutil.Process | None:
        if self.child and self.child.poll() is None:
            return psutil.Process(self.child.pid)
        try:
            process = psutil.Process(int((self.data / "postmaster.pid").read_text().split()[0]))
            # After a reboot, the recorded id may belong to another program.
            alive = process.status() != psutil.STATUS_ZOMBIE and f"cluster_name={self.label}" in process.cmdline()
        except (OSError, ValueError, IndexError, psutil.Error):
            return None
        return process if alive else None

    @property
    def label(self) -> str:
        return f"{NAME}-{self.data.stat().st_ino}"

    def start(self) -> None:
        programs = self.programs()
        self.make_private(self.home.postgres)
        self.make_private(self.home.sockets)
        if not self.data.exists():
            self.initialise(programs)
        with self.unprivileged() as (folder, options):
            sockets = folder if self.home.sockets == self.home.postgres else self.home.sockets
            settings = SERVER_SETTINGS | {"unix_socket_directories": f'"{sockets}"', "cluster_name": self.label}
            settings["max_connections"] = str(50 + CONNECTIONS_A_PROCESS * int(self.config.web_workers))
            command = [str(programs.folder / "postgres"), "-D", f"{folder}/data"]
            command += [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]
            # Its own session: Ctrl-C must not stop the database before the web server has finished.
            self.child = subprocess.Popen(command, start_new_session=True, **options)

    def programs(self) -> Programs:
        if not self.data.exists():
            return find_programs(self.config)
        try:
            major = int((self.data / "PG_VERSION").read_text())
        except (OSError, ValueError) as error:
            raise LaunchError(
                f"{self.data} is not a readable PostgreSQL data folder ({error}). "
                "Run OpenMemo as the user who created it, or restore the folder from a backup."
            ) from error
        recorded = Path(json.loads(self.choice.read_text())["folder"]) if self.choice.exists() else None
        return find_programs(self.config, recorded, major)

    def initialise(self, programs: Programs) -> None:
        click.echo(f"Creating the database in {self.home.postgres}...", err=True)
        draft, password = self.home.postgres / "new", self.home.postgres / "password"
        shutil.rmtree(draft, ignore_errors=True)
        password.write_text(self.home.secret("database-password"))
        password.chmod(0o644)  # The folder around it is private.
        with self.unprivileged() as (folder, options):
            command = [str(programs.folder / "initdb"), "-D", f"{folder}/new", "-U", NAME, "-E", "UTF8"]
            command += ["--auth=scram-sha-256", f"--pwfile={folder}/password", "--locale=C"]
            failed = subprocess.run(command, **options).returncode
        password.unlink()
        if failed:
            raise self.failure("PostgreSQL could not create its data folder")
        self.choice.write_text(json.dumps({"folder": str(programs.folder), "source": programs.source}))
        draft.rename(self.data)

    def make_private(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        user = self.user()
        found = folder.lstat()
        if folder.is_symlink() or found.st_uid not in (os.geteuid(), user and user.pw_uid):
            raise LaunchError(f"{folder} belongs to another user. Remove it, or run OpenMemo as that user.")
        folder.chmod(0o700)
        if user and found.st_uid != user.pw_uid:
            for path in (folder, *folder.rglob("*")):
                os.lchown(path, user.pw_uid, user.pw_gid)

    def user(self) -> pwd.struct_passwd | None:
        """Whom to run as, when we are root: PostgreSQL refuses that."""
        if not is_root():
            return None
        with suppress(OSError, KeyError):
            if owner := self.home.postgres.stat().st_uid:
                return pwd.getpwuid(owner)
        for name in (NAME, "postgres", "nobody"):
            with suppress(KeyError):
                return pwd.getpwnam(name)
        raise LaunchError("PostgreSQL cannot run as root. Create a system user named openmemo, and try again.")

    @contextmanager
    def unprivileged(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The path by which PostgreSQL reaches its folder, and the options to run its programs with."""
        environment = {"PATH": os.defpath, "LC_ALL": "C"}
        with self.home.log("postgres").open("ab") as log:
            options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            options |= {"cwd": "/", "env": environment}
            folder = str(self.home.postgres)
            handle = os.open(folder, os.O_RDONLY)
            if user := self.user():
                options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "pass_fds": [handle]}
                if Path("/proc/self/fd").exists():
                    # An open handle lets that user into this one folder, while those above stay closed.
                    folder = f"/proc/self/fd/{handle}"
            try:
                yield folder, options
            except PermissionError as error:
                raise LaunchError(
                    f"The database's user may not run {error.filename}. "
                    "Set OPENMEMO_CACHE, or OPENMEMO_POSTGRES_BIN, to a folder that every user can enter."
                ) from error
            finally:
                os.close(handle)

    def connect(self) -> psycopg.Connection:
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return psycopg.connect(
                    host=str(self.home.sockets),
                    port=SERVER_SETTINGS["port"],
                    dbname="postgres",
                    user=NAME,
                    password=self.home.secret("database-password"),
                    autocommit=True,
                )
            except psycopg.OperationalError as error:
                if "password authentication failed" in str(error):
                    raise LaunchError(
                        f"The database refuses the password in {self.home.path}/secrets. "
                        "Put back the secrets folder that was created together with the database."
                    ) from error
                if not self.postmaster() or time.monotonic() > deadline:
                    raise self.failure("PostgreSQL did not start") from error
                time.sleep(0.05)

    def stop(self) -> None:
        if process := self.postmaster():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGINT)  # A fast shutdown: it still writes a checkpoint.
            while self.postmaster():
                time.sleep(0.05)
        if self.home.sockets != self.home.postgres:
            with suppress(OSError):
                self.home.sockets.rmdir()

    def failure(self, summary: str) -> LaunchError:
        log = self.home.log("postgres")
        last = "\n".join(f"  {line}" for line in log.read_text(errors="replace").splitlines()[-6:])
        return LaunchError(f"{summary}. {log} ends with:\n{last}\nMend that, or set DATABASE_URL to use another.")
