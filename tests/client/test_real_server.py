"""With `openmemo serve` itself: the examples, a killed server, and the team guide through a TLS proxy."""

import html
import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil
import pytest
import trustme
from django.conf import settings

from bench.server import Server, wait_for
from openmemo import Memory
from tests.cast import OPPOSITE, PASSWORD, R
from tests.live import command

pytestmark = pytest.mark.slow

EXAMPLES = {
    "coding_assistant": ["(held)", "Recalled: We chose Alembic", "Next run: Run it on staging."],
    "customer_support": [
        "stored: ''",
        "1041: The customer prefers email",
        "2207: The customer wants",
        "prompt: Order",
        "Now: The customer has moved",
        "Porto. (held from 2025-01-10 until 2025-09-02)",
        "settle: 0",
        "Erased: 2",
    ],
    "personal_memory": ["learning the cello", "Version 2: My dentist appointment is on Thursday", "tidying: 2, in 1"],
}
REAL_HOME = os.environ.get("HOME", "")


def serving(home, store, **environment):
    given = settings.DATABASES["default"]
    url = f"postgresql://{given['USER']}:{given['PASSWORD']}@/{store}?host={given['HOST']}"
    return Server(Path(home), DATABASE_URL=url, HOME=REAL_HOME, **environment)


def test_with_no_arguments_the_examples_run_and_a_killed_server_loses_nothing(store, sql, dump):
    with serving(os.environ["OPENMEMO_HOME"], store).start() as server:
        assert (server.home / "client/local.json").stat().st_mode & 0o077 == 0
        assert sorted(path.stem for path in (settings.ASSETS / "examples").glob("*.py")) == sorted(EXAMPLES)
        for name, expected in EXAMPLES.items():
            said = subprocess.check_output([sys.executable, settings.ASSETS / f"examples/{name}.py"], text=True)
            assert all(text in said for text in expected), said
        assert not re.search("customer-3350|Flores|Veldstraat", dump())

        memory, outcomes = Memory(agent_id="writer"), []
        notes = [f"Shelf {number} holds crate {number * 7}" for number in range(60)]
        writer = threading.Thread(target=lambda: outcomes.extend(memory.add(note).outcome for note in notes))
        launcher = psutil.Process(server.process.pid)
        family = [launcher, *launcher.children(recursive=True)]
        writer.start()
        while len(outcomes) < 10:
            writer.join(0.003)
        for process in family:
            process.kill()
        writer.join()
        server.process.wait()
        assert {"created", "spooled"} == set(outcomes)
        server.start()
        assert "duplicate" not in command("drain").stdout
        assert [cell["content"] for cell in memory.list()] == notes
        assert sql.execute("SELECT count(*) FROM governance_key").fetchone() == (1,)


@pytest.fixture
def proxy(tmp_path):
    """TLS in front of `proxy.port`, as nginx does by default: with the Host header of the address behind it."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            behind = http.client.HTTPConnection("127.0.0.1", server.port)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            behind.request(self.command, self.path, body, {n: v for n, v in self.headers.items() if n != "Host"})
            reply = behind.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name not in ("Transfer-Encoding", "Connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

        do_POST = do_GET

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server, socket.create_server(("127.0.0.1", 0)) as free:
        server.port, server.url = free.getsockname()[1], f"https://localhost:{server.server_port}"
        free.close()
        authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
        server.socket, server.ca_file = tls.wrap_socket(server.socket, server_side=True), ca_file
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_team_guide_through_a_tls_proxy(proxy, store, rule, viewer, reviewer, laptop, tmp_path):
    server = serving(tmp_path / "server", store, OPENMEMO_PUBLIC_URL=proxy.url)
    server.port = proxy.port
    tls = ssl.create_default_context(cafile=proxy.ca_file)
    with server.start(), httpx.Client(base_url=proxy.url, verify=tls, trust_env=False, timeout=60) as browser:

        def submit(path, **fields):
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(path).text)[1]
            return browser.post(path, data=fields | {"csrfmiddlewaretoken": token}, headers={"Origin": proxy.url})

        # This loads the judge. On a slow machine that stalls the server for so long that the laptop would spool.
        server.api(reviewer.secret).post(
            "cells", json={"content": "Sign commits", "mandatory": True}
        ).raise_for_status()
        submit("/login", username="viewer", password=PASSWORD)
        submit("/connect", agent="laptop", host="claude-code", system="posix")
        page = browser.get("/connect").text
        pasted = html.unescape(re.search(r'id="command">(.*?)</pre>', page)[1])
        assert pasted.startswith(f"curl -fsSL {proxy.url}/")
        # pip keeps its own settings and authorities; only curl is told of ours.
        pip_settings = next(
            (str(p) for n in (".config/pip", ".pip") if (p := Path(REAL_HOME, n, "pip.conf")).exists()), ""
        )
        shell = (
            {"PIP_CONFIG_FILE": pip_settings}
            | os.environ
            | {"OPENMEMO_CA_FILE": proxy.ca_file, "no_proxy": "localhost"}
        )
        del shell["OPENMEMO_HOME"]
        done = subprocess.run(
            f"CURL_CA_BUNDLE={proxy.ca_file} {pasted}", shell=True, env=shell, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "laptop, with viewer responsible" in done.stdout, done.stderr

        def on_laptop(line, **options):
            bare = {"HOME": str(laptop.parent), "PATH": f"{laptop.parent}/.local/bin"}
            return subprocess.check_output(line, shell=True, env=bare, text=True, **options)

        hook = json.loads((laptop.parent / ".claude/settings.json").read_text())["hooks"]["UserPromptSubmit"]
        event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "deploy"})
        assert R in on_laptop(hook[0]["hooks"][0]["command"], input=event)
        assert f"{proxy.url}/reviews/" in on_laptop(f"openmemo add '{OPPOSITE}' --mandatory")
        assert "\n  doctor" not in on_laptop("openmemo --help")
        assert [path.name for path in laptop.iterdir()] == [".openmemo.toml"]
        assert wait_for(lambda: "last used" in browser.get("/connect").text)

        [saved] = (laptop.parent / ".local/share/openmemo/client/agents").iterdir()
        headers = {"Authorization": f"Bearer {json.loads(saved.read_text())['key']}", "Origin": proxy.url}
        asking = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "memory_rules", "arguments": {"text": "deploy"}},
        }
        assert R in browser.post("/mcp", json=asking, headers=headers).text
        assert "OPENMEMO_CA_FILE" in command("enrol", proxy.url, "token", status=3).stderr
