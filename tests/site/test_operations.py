import json
import logging
import re
import subprocess
import sys
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client

from bench.server import Server
from memory import jobs
from memory.models import Receipt
from openmemo_site.logs import JSONFormatter
from tests.cast import DEPLOY, amend

pytestmark = pytest.mark.slow


def test_a_database_outage_is_503_everywhere_and_the_process_stays_alive(owner, page, cluster, store):
    cluster.execute(f"ALTER DATABASE {store} ALLOW_CONNECTIONS false")
    connection.close()
    page.raise_request_exception = False
    replies = [owner.send("POST", "context", {"tags": DEPLOY}), page.get("/reviews"), page.get("/ready")]
    assert [(reply.status_code, reply["Retry-After"]) for reply in replies] == [(503, "5")] * 3
    assert page.get("/health").status_code == 200
    cluster.execute(f"ALTER DATABASE {store} ALLOW_CONNECTIONS true")
    assert page.get("/ready").status_code == 200


def test_a_full_disk_is_503_and_the_retry_is_stored_once(owner, sql, caplog):
    sql.execute("CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE disk_full; END$$")
    sql.execute("CREATE TRIGGER full_disk BEFORE INSERT ON governance_auditevent EXECUTE FUNCTION full_disk()")
    assert "out of disk space" in owner.write("A note", 503, idempotency_key="a")["error"]
    assert "The database is out of disk space" in caplog.text
    sql.execute("CREATE TRIGGER full_disk BEFORE INSERT ON memory_receipt EXECUTE FUNCTION full_disk()")
    assert Client(raise_request_exception=False).get("/ready").status_code == 503
    sql.execute("DROP FUNCTION full_disk CASCADE")
    assert owner.write("A note", idempotency_key="a")["outcome"] == "created"
    assert owner.listed() == ["A note"]


def test_a_read_only_database_is_an_outage_too(owner, cluster, store):
    probe = Client(raise_request_exception=False, headers={"Host": "10.0.0.2:8080"})
    assert probe.get("/ready").status_code == 200
    assert Receipt.objects.count() == 0
    cluster.execute(f"ALTER DATABASE {store} SET default_transaction_read_only = on")
    connection.close()
    assert "read-only" in owner.write("A note", 503)["error"]
    assert [probe.get(path).status_code for path in ("/ready", "/health", "/login")] == [503, 200, 400]


def test_an_agent_cannot_read_the_metrics(owner):
    owner.get("/metrics", 403)


def test_a_person_can_read_the_metrics(owner, viewer, rule):
    owner.rule("Sign commits")
    shown = viewer.send("GET", "/metrics").text
    assert 'openmemo_reviews_waiting{kind="proposal"} 1.0' in shown
    assert "openmemo_rules 1.0" in shown
    assert 'openmemo_request_seconds_count{method="POST",route="/api/v1/cells",status="201"}' in shown


def test_a_log_line_has_the_request_id_and_neither_text_nor_key(owner, sql, caplog, monkeypatch):
    sql.execute("ALTER TABLE memory_cell ADD CHECK (content = '')")  # PostgreSQL quotes the row that fails this.
    caplog.set_level(logging.INFO, "openmemo.requests")
    monkeypatch.setattr(caplog.handler, "formatter", JSONFormatter())
    client = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {owner.secret}"})
    reply = client.post("/api/v1/cells?x=quokka", {"content": "The quokka"}, "application/json")
    failure, request = map(json.loads, caplog.text.splitlines())
    assert failure["exception"] == "django.db.utils.IntegrityError"
    assert request["status"] == 500
    assert failure["request_id"] == request["request_id"] == reply["X-Request-ID"]
    assert "quokka" not in caplog.text
    assert owner.secret not in caplog.text


def test_old_receipts_go_but_the_rule_book_remembers(owner, rule, work, page):
    owner.rules()
    owner.rules()
    owner.read(rule)
    work(jobs.USE)
    Receipt.objects.update(created_at=F("created_at") - timedelta(days=91))
    amend(retention={"receipts": 0})
    assert work(jobs.RECEIPTS) == 0
    amend(retention={"receipts": 90})
    assert work(jobs.RECEIPTS) == 2
    assert "delivered 3 mo ago" in re.sub("<.*?>", "", page.text("/rules"))


def test_djangos_deployment_check_is_clean_behind_tls(tmp_path):
    settings = Server(tmp_path / "home", OPENMEMO_PUBLIC_URL="https://memo.example.com").environment
    command = [
        sys.executable,
        "-m",
        "django",
        "check",
        "--deploy",
        "--fail-level=WARNING",
        "--settings=openmemo_site.settings",
    ]
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_upgrade_backs_up_first_and_a_newer_schema_is_refused(tmp_path):
    def manage(*arguments):
        subprocess.run(
            [sys.executable, "manage.py", *arguments], env=server.environment, check=True, capture_output=True
        )

    server = Server(tmp_path / "home")
    server.key("--agent", "early")
    assert not (server.home / "backups").exists()
    manage("migrate", "memory", "0010")
    assert "early" in server.command("key", "list").stdout
    [backup] = (server.home / "backups").iterdir()
    assert (other := Server(tmp_path / "other")).command("restore", str(backup)).returncode == 0
    assert "early" in other.command("key", "list").stdout
    later = "from django.db.migrations.recorder import *; from django.db import connection as c; "
    manage("shell", "-c", later + "MigrationRecorder(c).record_applied('memory', '9999_later')")
    assert "from a later version" in server.command("serve", "--port", "0").stderr
