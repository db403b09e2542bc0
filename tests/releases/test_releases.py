"""What each release stored opens whole, and what it offered is still there. The data is the demo's."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from django.test import Client

from bench.server import Server
from openmemo.spool import Spool
from tests.releases import interfaces

pytestmark = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


def stored(release, name):
    return gzip.decompress((release / f"{name}.gz").read_bytes())


def facts(value, at=""):
    if isinstance(value, dict | list):
        return {
            fact
            for name, inner in (value.items() if isinstance(value, dict) else enumerate(value))
            for fact in facts(inner, f"{at}/{name}")
        }
    return {(at, value)}


def exported(lines):
    records = [each for each in map(json.loads, lines.splitlines()) if each["type"] != "header"]
    return {fact for each in records for fact in facts(each, f"{each['type']} {each.get('id') or each.get('name')}")}


def run(server, *arguments, **options):
    done = server.command(*map(str, arguments), **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_route_field_command_or_argument_is_gone(release):
    then = set(interfaces.api(json.loads(stored(release, "openapi.json"))))
    assert "post /api/v1/context 200.rules.content" in then
    assert then - set(interfaces.api(Client().get("/api/schema").json())) == set()
    assert set(stored(release, "names.txt").decode().splitlines()) - set(interfaces.names()) == set()


def test_its_database_opens_whole(release, tmp_path):
    server = Server(tmp_path / "home")
    (server.home / "secrets").mkdir(parents=True), shutil.copy(release / "encryption-keys", server.home / "secrets")
    (tmp_path / "backup.tar").write_bytes(stored(release, "backup.tar"))
    run(server, "restore", tmp_path / "backup.tar"), run(server, "verify"), run(server, "export", tmp_path / "now")
    assert exported(stored(release, "export.jsonl")) - exported((tmp_path / "now").read_bytes()) == set()
    assert json.loads(run(server, "doctor", "--json"))["store"]["open_reviews"] >= 10


def test_its_export_is_imported_with_every_text_and_version(release, tmp_path, new_home, models):
    def texts(lines):
        return {each for each in exported(lines) if each[0].endswith(("/content", "/claim", "/reason"))}

    server, then = Server(new_home()), stored(release, "export.jsonl")
    (tmp_path / "then").write_bytes(then)
    run(server, "import", tmp_path / "then", "--allow-plaintext"), run(server, "export", tmp_path / "now")
    assert (len(texts(then)) > 100, texts(then) - texts((tmp_path / "now").read_bytes())) == (True, set())


def test_its_spool_is_sent(release, owner, tmp_path):
    [entry] = Spool(shutil.copytree(release / "spool", tmp_path / "spool")).pending()
    owner.send(entry.method, entry.path, entry.body)
    assert owner.listed() == ["This was written while the server was away."]
