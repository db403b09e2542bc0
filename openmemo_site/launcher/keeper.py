"""Stops the managed database if the launcher is killed, and so cannot."""

import select
import signal
import sys
from time import sleep

from openmemo_site.config import load_config
from openmemo_site.home import Home
from openmemo_site.postgres.cluster import ManagedPostgres

TRIES, PAUSE = 30, 0.1


def stop_abandoned(postgres: ManagedPostgres) -> None:
    """The dying launcher may still hold its lock, and a database that it has just started may not show yet."""
    with postgres.home.lock("postgres-users").open("a") as users:
        for _ in range(TRIES):
            if postgres.postmaster():
                postgres.stop_if_unused(users)
                if not postgres.postmaster():
                    return
            sleep(PAUSE)


if __name__ == "__main__":
    signal.sigwait([signal.SIGTERM])  # child.py has blocked it.
    if select.select([sys.stdin], [], [], 0)[0]:  # Its pipe is closed. A launcher that lives stops the database itself.
        stop_abandoned(ManagedPostgres(Home.open(), load_config()))
