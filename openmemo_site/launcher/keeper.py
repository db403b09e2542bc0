"""Stops the managed database if the launcher is killed, and so cannot."""

import signal

from openmemo_site.config import load_config
from openmemo_site.home import Home
from openmemo_site.launcher.postgres import ManagedPostgres

signal.sigwait([signal.SIGTERM])  # child.py has blocked it.
with (home := Home.open()).lock("postgres-users").open("a") as users:
    ManagedPostgres(home, load_config()).stop_if_unused(users)
