import fcntl
import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest
from django.conf import settings

from bench.crowd import alive
from bench.harness import run_sql
from bench.server import OPENMEMO, Server, wait_for
from openmemo_site.config import Config
from openmemo_site.home import Home
from openmemo_site.launcher import keeper
from openmemo_site.postgres.cluster import ManagedPostgres

pytestmark = pytest.mark.slow


@pytest.fixture
def server(new_home, models):
    with Server(new_home()) as server:
        yield server


def refused(done, *words):
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_the_demo_serves_survives_its_children_and_stops_clean(server):
    server.start("--demo")
    assert server.setup_link.startswith("http://127.0.0.1:")
    agent = server.api(server.key("--agent", "deploy-bot"))
    assert len(agent.post("context", json={"text": "deploy"}).json()["rules"]) >= 4
    chunked = agent.post(
        "cells", content=iter([b'{"content": ', b'"Sent in chunks"}']), headers={"Content-Type": "application/json"}
    )
    assert chunked.status_code == 201
    assert agent.post("cells", json={"content": "x" * 11_000_000}).status_code == 413
    assert httpx.get(f"{server.url}/static/openmemo.css", trust_env=False).status_code == 200
    assert "OPENMEMO_PUBLIC_URL" in agent.get("cells", headers={"Host": "other.example"}).json()["error"]
    refused(server.command("serve", "--port", "0"), "already running", str(server.port))
    server.command("user", "create", "lead", "--role", "viewer")
    link = server.url + server.command("user", "reset", "lead").stdout.strip()
    assert 'type="password"' in httpx.get(link, trust_env=False).text

    def report():
        return json.loads(server.command("doctor", "--json").stdout)

    wait_for(lambda: report()["capabilities"]["worker"], 120)
    assert report()["store"]["open_reviews"] >= 10  # The worker may have found more.

    def serves():
        with suppress(httpx.TransportError):
            return agent.get("cells").status_code == 200

    launcher = psutil.Process(server.process.pid)
    children = launcher.children()
    assert len(children) == 4
    for child in children:
        child.kill()
    wait_for(lambda: len(set(alive(launcher.children())) - set(children)) == 4 and serves())

    family = launcher.children(recursive=True)
    assert server.stop(signal.SIGINT) == 0
    wait_for(lambda: not alive(family))
    refused(server.command("serve", "--demo", "--port", "0"), "empty store")


def test_commands_work_without_serve_and_leave_nothing_running(tmp_path):
    server = Server(tmp_path / ("a folder, with a name too long for a socket " * 3))
    create = ("user", "create", "first", "--role", "admin", "--password-stdin")
    refused(server.command(*create, stdin="short\n"), "too short")
    assert server.command(*create, stdin="a long test password\n").returncode == 0
    key = server.key("--user", "first")
    assert key.startswith("om_")
    assert len(key.split()) == 1
    refused(server.command("key", "create", "--user", "nobody"), "no person named nobody")
    assert server.command("key", "revoke", key).returncode == 0
    assert "revoked" in server.command("key", "list").stdout
    assert not (server.home / "postgres" / "data" / "postmaster.pid").exists()
    assert server.home.stat().st_mode & 0o077 == 0


def test_a_launcher_killed_while_it_starts_leaves_no_database_running(server):
    launcher = psutil.Popen([OPENMEMO, "serve", "--port", "0"], env=server.environment)
    wait_for((server.home / "postgres/data/postmaster.pid").exists)
    family = launcher.children(recursive=True)
    launcher.kill()
    launcher.wait()
    wait_for(lambda: not alive(family))


def test_the_keeper_does_its_work_though_the_launcher_died_before_it_had_loaded(server):
    command = [sys.executable, "-m", "openmemo_site.launcher.child", "openmemo_site.launcher.keeper"]
    ended = subprocess.run(command, env=server.environment, stdin=subprocess.DEVNULL, start_new_session=True)
    assert ended.returncode == 0


def test_the_keeper_outwaits_a_late_database_and_a_dying_launchers_lock(tmp_path, monkeypatch):
    for name in ("logs", "run", "secrets"):
        (tmp_path / name).mkdir()
    postgres = ManagedPostgres(Home(tmp_path), Config())
    with postgres.home.lock("postgres-users").open("a") as launchers:
        fcntl.flock(launchers, fcntl.LOCK_SH)
        meanwhile = [postgres.ensure_started, launchers.close]
        monkeypatch.setattr(keeper, "sleep", lambda seconds: meanwhile.pop(0)())
        keeper.stop_abandoned(postgres)
    left = postgres.postmaster()
    postgres.stop()
    assert meanwhile == []
    assert left is None


def test_it_serves_while_a_model_is_prepared_and_says_how_that_ended(server, tmp_path):
    (tmp_path / "no-model").mkdir()
    server.environment["OPENMEMO_RERANK_MODEL"] = str(tmp_path / "no-model")
    with (settings.MODEL_CACHE / "lock").open("a") as compiling:
        fcntl.flock(compiling, fcntl.LOCK_EX)
        server.start(with_models=False)
        assert httpx.get(f"{server.url}/login", trust_env=False, follow_redirects=True).status_code == 200
        wait_for(lambda: "model 1 of 1: the reranker" in server.output)
        assert "The reranker is not ready yet" in server.command("doctor").stdout
    wait_for(lambda: "goes on without those models" in server.output, 120)
    assert "OPENMEMO_RERANK_MODEL" in server.output


def test_a_busy_port_is_explained(server):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        refused(server.command("serve", "--port", str(busy.getsockname()[1])), "already in use", "--port")


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@%2Fno%2Fsuch%2Ffolder/db", "mysql://me:hunter2@localhost/db"])
def test_an_unusable_database_is_explained_without_its_password(server, url):
    done = server.command("serve", "--port", "0", DATABASE_URL=url)
    refused(done, "DATABASE_URL")
    assert "hunter2" not in done.stderr
    assert json.loads(server.command("doctor", "--json", DATABASE_URL=url).stdout)["usable"] is False


def test_it_serves_from_an_external_database_without_a_model_and_says_so(server, store, cluster):
    shutil.rmtree(server.home)
    given = settings.DATABASES["default"]
    server.environment |= {
        "DATABASE_URL": f"postgresql://{given['USER']}:{given['PASSWORD']}@/{store}?host={given['HOST']}",
        "OPENMEMO_EMBEDDING_MODEL": "/no/such/model",
    }
    server.start()
    assert "OPENMEMO_EMBEDDING_MODEL" in server.output
    assert not (server.home / "postgres").exists()
    agent = server.api(server.key("--any-agent"))
    agent.post("cells", json={"content": "Use uv"})
    reply = agent.post("recall", json={"query": "uv"}).json()
    assert len(reply["results"]) == 1
    assert reply["degraded"] is True
    cluster.execute(f"ALTER DATABASE {store} SET default_transaction_read_only = on")
    backup = str(server.home / "backup.tar")
    assert "takes no writes" in server.command("backup", backup).stderr
    refused(server.command("backup", backup), "--force")
    assert server.command("backup", backup, "--force").returncode == 0

    family = psutil.Process(server.process.pid).children(recursive=True)
    server.stop(signal.SIGKILL)
    wait_for(lambda: not alive(family))


def test_the_worker_finds_a_contradiction_and_verify_finds_an_alteration(server):
    with server.start():
        api = server.api(server.key("--agent", "coder"))
        for port in (8080, 9090):
            api.post("cells", json={"content": f"The API listens on port {port}"})

        def recalled():
            return api.post("recall", json={"query": "network address of the service"}).json()

        def marked():
            return [bool(hit["conflicts"]) for hit in api.post("recall", json={"query": "port"}).json()["results"]]

        assert not recalled()["degraded"]
        wait_for(lambda: marked() == [True, True])
        assert server.command("verify").returncode == 0
        run_sql(server, "UPDATE memory_cell SET confidence = 1")
        done = server.command("verify")
        assert done.returncode == 1
        assert done.stdout.count("differs from its last version") == 2
        assert api.get("cells").json()["results"] == []


def test_a_backup_restores_the_whole_installation_elsewhere(server, tmp_path):
    def run(where, *arguments):
        done = where.command(*map(str, arguments))
        assert done.returncode == 0, done.stderr
        return done.stdout

    server.start()
    key, backend, backup = server.key("--agent", "bot"), server.key("--any-agent"), tmp_path / "backup.tar"
    run(server, "encryption", "enable", "fact")
    snapshot = run(server, "snapshot", "commit", "--label", "empty").strip()
    server.api(key).post("cells", json={"content": "The quokka lives here"})
    assert "does not hold the encryption key" in run(server, "backup", backup)
    run(server, "export", tmp_path / "export.jsonl")
    refused(server.command("restore", str(backup)), "never overwrites")
    with Server(tmp_path / "other") as other:
        (tmp_path / "cut.tar").write_bytes(backup.read_bytes()[:20_000])
        refused(other.command("restore", str(tmp_path / "cut.tar")), "not a whole")
        assert "lacks the encryption key" in other.command("restore", str(backup)).stderr
        keys = "secrets/encryption-keys"
        (tmp_path / "other" / keys).write_text((server.home / keys).read_text())
        other.start()
        assert other.api(key).get("cells").json()["results"][0]["content"] == "The quokka lives here"
        for where in (server, other):
            assert where.api(backend).get("cells", params={"agent_id": "bot"}).status_code == 403
            assert where.api(backend).get("cells", params={"agent_id": "other"}).json()["results"] == []
        assert json.loads(run(other, "import", tmp_path / "export.jsonl", "--json"))["counts"]["cell"] == {"present": 1}
        assert "1 removed" in run(other, "snapshot", "restore", snapshot, "--yes")
        assert other.api(key).get("cells").json()["results"] == []
        run(other, "verify")
