"""Keep the web server, the worker and the managed database running until told to stop."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import click

from openmemo_site.errors import LaunchError

STOP_SECONDS = 15
QUICK_DEATH_SECONDS = 10
QUICK_DEATHS_ALLOWED = 5
LONGEST_PAUSE_SECONDS = 15


@dataclass
class Child:
    name: str
    arguments: list[str]
    log: Path | None  # None for the launcher's own output.
    pass_fds: Sequence[int] = ()
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0
    quick_deaths: int = 0
    due: float | None = None  # When to start it again.

    def start(self) -> None:
        with self.log.open("ab") if self.log else nullcontext(sys.stderr) as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "openmemo_site.launcher.child", *self.arguments],
                stdin=subprocess.PIPE,  # Closes when the launcher dies, which tells the child to stop.
                # Or glibc would keep freed memory in an arena for each of many threads.
                env={"MALLOC_ARENA_MAX": "2", **os.environ},
                stdout=log,
                stderr=log,
                pass_fds=self.pass_fds,
                start_new_session=True,
            )
        self.started, self.due = time.monotonic(), None

    def revive(self, *, has_served: bool) -> None:
        """Restart it if it has died. Once the server has worked it keeps trying: the cause, as an outage, may pass."""
        if self.process.poll() is None:
            return
        if self.due is None:
            self.kill_group()
            quick = time.monotonic() - self.started < QUICK_DEATH_SECONDS
            self.quick_deaths = self.quick_deaths + 1 if quick and self.process.returncode >= 0 else 0
            if self.quick_deaths >= QUICK_DEATHS_ALLOWED and not has_served:
                raise LaunchError(f"The {self.name} keeps failing. The reason is at the end of {self.log}.")
            click.echo(f"The {self.name} stopped; starting it again. See {self.log}.", err=True)
            self.due = time.monotonic() + (min(self.quick_deaths, LONGEST_PAUSE_SECONDS) if has_served else 0)
        if time.monotonic() >= self.due:
            self.start()

    def kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()


@contextmanager
def running(children: list[Child]) -> Iterator[list[Child]]:
    try:
        for child in children:
            child.start()
        yield children
    finally:
        _stop_all(children)


def _stop_all(children: Sequence[Child]) -> None:
    started = [child for child in children if child.started]
    for child in started:
        child.process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in started:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.kill_group()
