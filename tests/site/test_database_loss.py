"""PostgreSQL dies under a command."""

import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from bench.server import OPENMEMO, Server, wait_for

pytestmark = pytest.mark.slow
SAID = "Error: PostgreSQL became unavailable while this ran. What was not finished is undone, so run it again."


def start(server, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([OPENMEMO, *arguments], env=server.environment, text=True, **pipes)


def kill_postgres(server):
    postmaster = psutil.Process(int((server.home / "postgres/data/postmaster.pid").read_text().split()[0]))
    for process in (family := [*postmaster.children(), postmaster]):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: not any(map(is_alive, family)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def child_named(command, name):
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            if found := [child for child in psutil.Process(command.pid).children() if child.name() == name]:
                return found[0]
        time.sleep(0.002)
    pytest.fail(f"It ended without starting {name}.")


def test_import_and_restore_say_so_in_one_line(tmp_path, new_home):
    first, second = Server(new_home()), Server(tmp_path / "second")
    export = first.command("export").stdout
    first.command("backup", str(backup := tmp_path / "backup.tar"))

    importing = start(first, "import", "-")
    importing.stdin.write(export + "\n" * 1_000_000)  # More than a pipe holds, so this returns once it is reading.
    kill_postgres(first)
    assert (importing.communicate()[1].strip(), importing.returncode) == (SAID, 1)

    restoring = start(second, "restore", str(backup))
    (pg_restore := child_named(restoring, "pg_restore")).suspend()
    kill_postgres(second), pg_restore.resume()
    assert (restoring.communicate()[1].splitlines()[-1], restoring.returncode) == (SAID, 1)
    assert second.command("restore", str(backup)).returncode == 0
