"""Run a module as `python -m` would, and stop it if the launcher is killed."""

import os
import runpy
import signal
import sys
import time


def watch_launcher() -> None:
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
    watch_launcher()
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
