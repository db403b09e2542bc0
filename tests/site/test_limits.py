"""A real web process, with little memory to spare."""

import io
import json
import random
import socket
import zipfile

import psutil
import pytest

from bench.faults import choose
from bench.server import Server

pytestmark = pytest.mark.slow

MEGABYTE, JSON = 1 << 20, {"Content-Type": "application/json"}
NO_MODELS = {f"OPENMEMO_{role}_MODEL": "none" for role in ("EMBEDDING", "SCREENING")}


@pytest.fixture(scope="module")
def server(new_home):
    with Server(new_home(), OPENMEMO_LOG_LEVEL="info", **NO_MODELS).start() as server:
        server.secret = server.key("--agent", "bot")
        yield server


def swollen_document():
    archive = zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("word/document.xml", "w") as entry:
        for _ in range(600):
            entry.write(bytes(MEGABYTE))
    return file.getvalue()


@pytest.mark.skipif(not psutil.LINUX, reason="It caps another process's memory.")
def test_what_is_over_a_limit_is_refused_without_being_held_in_memory(server):
    api, web = server.api(server.secret), choose(server, "web process", random.Random(1))
    assert api.post("documents", files={"file": ("a.md", b"# A")}).status_code == 201
    web.rlimit(psutil.RLIMIT_DATA, (web.memory_info().data + 150 * MEGABYTE, psutil.RLIM_INFINITY))
    replies = {
        "10 MB": api.post("cells", content=bytes(250 * MEGABYTE), headers=JSON),
        "50 MB": api.post("documents", content=bytes(250 * MEGABYTE), headers=JSON),
        "unzipped": api.post("documents", files={"file": ("a.docx", swollen_document())}),
        "nested": api.post("cells", content=b"[" * (9 * MEGABYTE), headers=JSON),
        "100,000": api.post("cells", json={"content": "x" * (9 * MEGABYTE)}),
        "500": api.post("cells/batch", json={"cells": [{"content": "x"}] * 100_000}),
    }
    for limit, reply in replies.items():
        assert reply.is_client_error is True, (limit, reply.text)
        assert limit in reply.text, (limit, reply.text)
    assert api.post("cells", json={"content": "Still here"}).status_code == 201
    assert web.is_running() is True


def test_a_document_sent_in_chunks_has_a_documents_limit(server):
    body = json.dumps({"name": "b.md", "content": "# B"}).encode()
    reply = server.api(server.secret).post("documents", content=iter([b" " * (11 * MEGABYTE), body]), headers=JSON)
    assert reply.status_code == 201


def test_no_log_quotes_a_request_however_malformed(server):
    for request in (f"GET /quokka?key={server.secret}", f"GET / HTTP/1.1\r\nBearer {server.secret} quokka"):
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(f"{request}\r\n\r\n".encode())
            assert b" 400 " in connection.recv(100)
    server.api(server.secret).get("cells/quokka", params={"q": "quokka"})
    logs = "".join(log.read_text() for log in (server.home / "logs").iterdir())
    assert "Invalid request" in logs
    assert "quokka" not in logs
    assert server.secret not in logs
