"""What `openmemo serve` does."""

import errno
import http.client
import ipaddress
import os
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import click
from django.db import connections

from openmemo_site.config import Config, bracketed, load_config
from openmemo_site.errors import LaunchError
from openmemo_site.home import Home
from openmemo_site.launcher.child import KEEPER
from openmemo_site.launcher.database import open_store
from openmemo_site.launcher.supervisor import STOP_SECONDS, Child, running
from openmemo_site.postgres.cluster import ManagedPostgres
from openmemo_site.postgres.locks import try_exclusive

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_server(host: str, port: int, *, demo: bool) -> None:
    config, home = load_config(), Home.open()
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
            signal.signal(number, _interrupt)
    with (
        suppress(KeyboardInterrupt),
        _server_lock(home) as notice,
        _wait_for_old_children(home) as lock_fd,
        _listen(host, port) as listener,
        running(_keepers(config, home, lock_fd)) as keeping,  # First, since starting can take minutes.
    ):
        url = _describe_address(config, listener)
        print(f"process {os.getpid()}, at {url}", end="", file=notice, flush=True)
        with open_store() as postgres:
            # These need Django to be set up.
            from openmemo_site.launcher.startup import greeting, prepare, preparing_models

            prepare(_local_url(listener), demo=demo)
            with preparing_models(home), _shared_counters():
                lines = greeting(url, home)
                connections.close_all()
                with running(_children(config, home, listener, lock_fd)) as working:
                    _supervise(working + keeping, postgres, listener, lines)
    click.echo("OpenMemo has stopped.", err=True)


def _interrupt(number: int, frame: object) -> None:
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)  # A second Ctrl-C must not cut the shutdown short.
    raise KeyboardInterrupt


@contextmanager
def _server_lock(home: Home) -> Iterator[IO[str]]:
    """Yields a file for what a second `serve` should be told."""
    with home.lock("serve").open("a+") as lock:
        if not try_exclusive(lock):
            lock.seek(0)
            raise LaunchError(
                f"OpenMemo is already running from {home.path} ({lock.read()}). "
                "Use that one, stop it first, or set OPENMEMO_HOME to another folder."
            )
        lock.truncate(0)
        yield lock


@contextmanager
def _wait_for_old_children(home: Home) -> Iterator[int]:
    """A killed launcher's children keep the port until they have stopped. They hold this lock for as long."""
    with home.lock("children").open("a") as lock:
        deadline = time.monotonic() + 2 * STOP_SECONDS
        while not try_exclusive(lock) and time.monotonic() < deadline:
            time.sleep(0.1)
        yield lock.fileno()


@contextmanager
def _shared_counters() -> Iterator[None]:
    """Where the web processes count requests. In memory, since on a full disk a mapped file kills its writer."""
    with tempfile.TemporaryDirectory(
        prefix="openmemo-", dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    ) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise LaunchError(
                f"Port {port} is already in use. Stop the program that has it, or choose another with --port."
            ) from error
        raise LaunchError(f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port.") from error


def _local_address(listener: socket.socket) -> tuple[str, int]:
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port


def _local_url(listener: socket.socket) -> str:
    host, port = _local_address(listener)
    return f"http://{bracketed(host)}:{port}"


def _describe_address(config: Config, listener: socket.socket) -> str:
    """The URL to show people. Child processes learn the address from the environment."""
    os.environ["OPENMEMO_BOUND_HOST"] = bracketed(_local_address(listener)[0])
    os.environ["OPENMEMO_SERVED_AT"] = _local_url(listener)
    if not config.public_url and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        click.echo(
            "Warning: listening beyond this machine. Set OPENMEMO_PUBLIC_URL to the address that others "
            "will use; requests for any other host name are refused.",
            err=True,
        )
    return config.public_url.rstrip("/") or _local_url(listener)


def _children(config: Config, home: Home, listener: socket.socket, lock_fd: int) -> list[Child]:
    web = ["gunicorn", "openmemo_site.wsgi", "--config", "python:openmemo_site.launcher.gunicorn_settings"]
    web += ["--bind", f"fd://{listener.fileno()}", "--workers", config.web_workers]
    return [
        Child("web server", web, home.log("web"), pass_fds=[listener.fileno(), lock_fd]),
        Child("worker", ["django", "qcluster"], home.log("worker"), pass_fds=[lock_fd]),
    ]


def _keepers(config: Config, home: Home, lock_fd: int) -> list[Child]:
    keeper = Child("database's keeper", [KEEPER], home.log("postgres"), pass_fds=[lock_fd])
    return [] if config.database_url else [keeper]


def _supervise(
    processes: list[Child], postgres: ManagedPostgres | None, listener: socket.socket, greeting: list[str]
) -> None:
    while True:
        if greeting and _is_healthy(listener):
            click.echo("\n".join(greeting))
            greeting = []
        for child in processes:
            child.revive(has_served=not greeting)
        if postgres and not postgres.postmaster():
            click.echo("The database stopped; starting it again.", err=True)
            try:
                postgres.ensure_started()
            except LaunchError as error:  # Its old processes may need a moment to go.
                error.show()
        time.sleep(0.5)


def _is_healthy(listener: socket.socket) -> bool:
    connection = http.client.HTTPConnection(*_local_address(listener), timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
