"""A host that loses its power or its network closes no connection."""

import ctypes
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import OperationalError, connection

from bench.cluster import free_port
from openmemo_site.config import Config
from openmemo_site.home import Home
from openmemo_site.postgres.cluster import SERVER_SETTINGS, ManagedPostgres

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's socket filters.")]

SO_ATTACH_FILTER = 26
KEEP_NOTHING = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))  # The BPF program `ret #0`.


def cut_off(wire):
    """The kernel now drops whatever comes for this one socket, and sends nothing unasked."""
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 0)
    wire.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(KEEP_NOTHING)))


@pytest.fixture
def postgres(tmp_path, monkeypatch, cluster):
    """Another one, since the tests' own has no TCP port."""
    monkeypatch.setitem(SERVER_SETTINGS, "listen_addresses", "127.0.0.1")
    monkeypatch.setitem(SERVER_SETTINGS, "port", str(free_port()))
    for name in ("logs", "run", "secrets"):
        (tmp_path / name).mkdir()
    with (managed := ManagedPostgres(Home(tmp_path), Config())).running():
        yield managed


@pytest.fixture
def vanishing(postgres):
    """Gives the cursor of a connection with the product's settings, which took a lock and was then cut off."""
    made = []

    def connect(lock):
        node = connection.copy()
        node.settings_dict |= {"HOST": "127.0.0.1", "PORT": SERVER_SETTINGS["port"], "NAME": "postgres"}
        node.settings_dict["PASSWORD"] = postgres.home.secret("database-password")
        node.inc_thread_sharing()
        (cursor := node.cursor()).execute("SELECT pg_advisory_lock(%s)", [lock])
        cut_off(wire := socket.fromfd(node.connection.fileno(), socket.AF_INET, socket.SOCK_STREAM))
        made.append((node, wire))
        return cursor

    yield connect
    for node, wire in made:
        with suppress(OSError), wire:
            wire.shutdown(socket.SHUT_RDWR)
        node.close()


def test_postgresql_frees_a_silent_nodes_locks_and_a_node_stops_waiting_for_its_answer(postgres, vanishing):
    _silent, asking = vanishing(lock=1), vanishing(lock=2)
    asked = ThreadPoolExecutor().submit(asking.execute, "SELECT 1")
    with postgres.connect() as other:
        other.execute("SET lock_timeout = '60s'")
        assert other.execute("SELECT pg_try_advisory_lock(1)").fetchone() == (False,)
        other.execute("SELECT pg_advisory_lock(1)")
    assert isinstance(asked.exception(60), OperationalError)
