"""Run a module as `python -m` would, and stop it if the launcher is killed."""

import gc
import os
import runpy
import signal
import sys
import time

KEEPER = "openmemo_site.launcher.keeper"


def collect_less_often() -> None:
    """By default, a third of the time of starting and of migrating goes to looking for garbage."""
    gc.set_threshold(50_000)


def _watch_launcher() -> None:
    """A small process rather than a thread, because the web server and the worker both fork."""
    watched = os.getpid()
    if os.fork() == 0:
        os.closerange(3, 1024)
        os.read(0, 1)
        if os.getppid() == watched:
            os.kill(watched, signal.SIGTERM)
            deadline = time.monotonic() + 15
            while os.getppid() == watched and time.monotonic() < deadline:
                time.sleep(0.1)
        os.killpg(0, signal.SIGKILL)  # Whatever it has left behind, and this process too.


if __name__ == "__main__":
    if sys.argv[1] == KEEPER:  # It waits for this signal, which may come while it is still loading.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    _watch_launcher()
    collect_less_often()
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
