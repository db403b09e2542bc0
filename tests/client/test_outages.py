import random
import re
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

import openmemo
from bench.rule_loader import put_in_force
from bench.server import OPENMEMO, wait_for
from governance import keys
from governance.actors import Actor
from memory import encryption
from openmemo import Memory
from openmemo.spool import Spool
from tests.cast import R, contents
from tests.live import command, json_from


@pytest.mark.parametrize("how", ["stop", "hang"])
def test_in_an_outage_a_write_is_spooled_and_rules_come_from_the_copy(live, memory, rule, owner, how):
    memory.context("hello")
    getattr(live, how)()
    cell, found = memory.add("The shop uses PostgreSQL"), memory.context("deploy it")
    assert cell.outcome == "spooled"
    assert contents(found["rules"]) == [R]
    assert found["stale"] is True
    assert "may be stale" in found["block"].partition("<rules>")[0]
    assert memory.guardrail(found["rules_hash"], "deploy it")["status"] == "stale"
    live.start()
    assert not memory.context("deploy it")["stale"]
    assert owner.listed(collection="fact") == [memory.get(cell)["content"]] == ["The shop uses PostgreSQL"]


def test_with_no_copy_it_never_says_that_there_are_no_rules(live, memory):
    live.stop()
    with pytest.raises(openmemo.RulesUnknown, match="cannot be reached"):
        memory.context("deploy")
    assert "does not mean that there are none" in memory.block("deploy")
    assert "unknown" in command("context", "--text", "deploy", status=3).stderr


def test_a_refused_key_gets_the_copy_and_the_cause_and_loses_no_write(memory, rule, owner, teammate, monkeypatch):
    memory.context()
    keys.revoke_key(actor=Actor.operator(), key=owner.key)
    found = memory.context("deploy")
    assert contents(found["rules"]) == [R]
    assert "revoked" in found["warning"]
    assert "not known" in Memory(api_key="om_mistyped").context("deploy")["warning"]
    with pytest.raises(openmemo.KeyRefused, match="kept in"):
        memory.add("The shop uses PostgreSQL")
    monkeypatch.setenv("OPENMEMO_API_KEY", teammate.secret)
    command("drain", "--retry", status=3)
    command("drain", "--adopt")
    assert teammate.listed(collection="fact") == ["The shop uses PostgreSQL"]


def test_the_copy_matches_as_the_server_does(live, memory):
    chance = random.Random(5)
    pool = ["skill:deploy", "skill:test", "domain:database", "project:a", "project:b", "agent:owner", "agent:other"]
    for number in range(60):
        fields = {"tags": chance.sample(pool, chance.randrange(4)), "paths": chance.choice([[], [], ["infra/**"]])}
        fields |= {"priority": chance.choice(["low", "critical"]), "mandatory": True, "content": f"Rule {number}"}
        put_in_force(Actor.operator(), [fields])
    tasks = [
        (text, {"tags": tags, "files": files})
        for text in ("", "Deploying now", "run the tests on the database", "see infra/main.tf")
        for tags in ([], ["project:A"], ["project:b", "skill:test"])
        for files in ([], ["infra/x.py"])
    ]

    def answers():
        found = [memory.context(text, **options) for text, options in tasks]
        return [(context["rules_hash"], context["tags"], context["detected"]) for context in found]

    online = answers()
    live.stop()
    assert answers() == online
    assert len({answer[0] for answer in online}) > 10


def test_a_rule_that_expires_during_an_outage_is_left_out(live, memory, reviewer):
    reviewer.rule(expires_at=(datetime.now(UTC) + timedelta(days=1)).isoformat())
    memory.context()
    live.stop()
    assert len(memory.rules("deploy")) == 1
    path = memory.rule_cache().common
    path.write_text(re.sub(r'"expires_at": "\d{4}', '"expires_at": "2001', path.read_text()))
    assert memory.rules("deploy") == []


def test_spooled_changes_to_one_cell_arrive_in_order(live, memory, owner):
    live.stop()
    kept, gone = memory.add("The port is 80"), memory.add("A mistaken note")
    memory.update(kept, "The port is 81")
    memory.update(kept, "The port is 82")
    memory.delete(gone)
    live.start()
    assert memory.drain() == {"created": 2, "updated": 2, "deleted": 1}
    assert owner.listed() == ["The port is 82"]


def test_a_replay_neither_brings_back_a_deletion_nor_overwrites_a_later_edit(live, memory, owner, reviewer):
    twin, edited = owner.write("The shop uses PostgreSQL"), owner.write("The port is 80")
    live.stop()
    memory.add("The shop uses PostgreSQL")
    memory.update(edited["id"], "The port is 81")
    owner.delete(twin)
    reviewer.edit(edited, content="The port is 443")
    live.start()
    assert "Refused" in command("drain", "--once", status=1).stderr
    assert owner.listed() == ["The port is 443"]
    [failed] = json_from("drain", "--status")["failed_writes"]
    assert "The port is 81" in failed["write"]
    assert failed["reason"]


def test_a_client_killed_before_the_answer_neither_duplicates_nor_resurrects(live, owner):
    stored, killed = threading.Event(), threading.Event()
    live.after = lambda environ: (stored.set(), killed.wait(60))
    client = subprocess.Popen([sys.executable, "-c", "import openmemo; openmemo.Memory().add('The port is 80')"])
    assert stored.wait(60)
    client.kill()
    client.wait()
    killed.set()
    [cell] = owner.get("cells")["results"]
    owner.delete(cell)
    assert json_from("drain") == {"outcomes": {"created": 1}, "waiting": 0, "unreadable": []}
    assert owner.listed() == []


def test_watching_sends_once_the_server_is_back(live, memory, owner):
    live.stop()
    memory.add("The port is 80")
    assert "1 waiting" in command("drain", status=3).stdout
    with subprocess.Popen([OPENMEMO, "drain", "--watch"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            assert b"cannot be reached" in watcher.stderr.readline()
            live.start()
            assert wait_for(owner.listed) == ["The port is 80"]
        finally:
            watcher.kill()


def test_a_damaged_or_later_file_holds_nothing_up_and_is_kept(live, memory, owner):
    live.stop()
    memory.add("The port is 80")
    folder = Spool().folder
    [saved] = folder.iterdir()
    assert owner.secret not in saved.read_text()
    assert saved.stat().st_mode & 0o077 == 0
    (folder / "0-torn.json").write_text(saved.read_text()[:40])
    (folder / "0-later.json").write_text('{"format": 2}')
    (folder / "0-unreadable.json").mkdir()
    live.start()
    assert memory.drain() == {"created": 1}
    assert sorted(path.name for path in folder.rglob("0-*")) == ["0-later.json", "0-torn.damaged", "0-unreadable.json"]


def test_writing_again_after_ones_own_spooled_delete_is_kept(live, memory, owner):
    live.stop()
    memory.delete(memory.add("The port is 80"))
    memory.add("The port is 80")
    memory.put("city", "Oslo")
    memory.discard("city")
    memory.put("city", "Oslo")
    live.start()
    memory.drain()
    assert owner.listed() == ["The port is 80", "Oslo"]
    assert Spool().failed() == []


def test_a_read_sends_the_spool_and_warns_of_what_was_overtaken(live, memory, owner, reviewer, caplog):
    city, port = memory.put("city", "Oslo"), memory.write("The port is 80")
    live.stop()
    memory.put("city", "Bergen")
    memory.update(port["id"], "The port is 81")
    reviewer.delete(city)
    owner.edit(port, content="The port is 82")
    live.start()
    wait_for(lambda: memory.list() and not list(Spool().pending()))
    assert owner.listed() == ["The port is 82"]
    assert caplog.text.count("Refused a write") == 2
    assert "drain --status" in command("hook", "claude-code", stdin='{"hook_event_name": "SessionStart"}').stdout


def test_rules_do_not_wait_for_a_slow_replay(live, memory, rule):
    live.stop()
    memory.add("The port is 80")
    live.start()
    answered = threading.Event()
    live.after = lambda environ: environ["PATH_INFO"].endswith("/cells") and answered.wait(25)
    assert contents(memory.rules("deploy")) == [R]
    assert len(list(Spool().pending())) == 1
    answered.set()
    assert memory.drain() == {"created": 1}


def test_a_write_that_a_killed_client_never_sent_goes_before_the_next_to_its_cell(live, memory, owner):
    live.stop()
    memory.put("colour", "Pink")
    [path] = Spool().folder.iterdir()
    path.rename(path.with_suffix(".sending"))
    live.start()
    assert memory.discard("colour")["outcome"] == "deleted"
    assert memory.drain() == {}
    assert owner.listed() == []


def test_a_rule_narrowed_to_one_agent_of_a_key_stays_in_its_copy_when_only_the_other_calls(
    live, rule, reviewer, backend
):
    first, second = (Memory(api_key=backend.secret, agent_id=name) for name in ("first", "second"))
    gone = reviewer.rule("Tag each release")
    assert len(first.rules("Deploy it")) == 2
    reviewer.edit(rule, tags={"skill": ["deploy"], "agent": ["first"]})
    reviewer.delete(gone)
    assert second.rules("Deploy it") == []
    live.stop()
    assert [found["id"] for found in first.rules("Deploy it")] == [rule["id"]]
    assert second.rules("Deploy it") == []


def test_the_copy_keeps_the_text_of_a_rule_whose_key_the_server_has_lost(
    live, rule, reviewer, memory, settings, tmp_path
):
    settings.ENCRYPTION_KEYS_FILE = tmp_path / "keys"
    encryption.switch(actor=Actor.operator(), collection="rule", on=True)
    while encryption.step():
        pass
    memory.rules("Deploy it")
    reviewer.rule("Prices are in cents", {"skill": ["billing"]}, collection="fact")
    settings.ENCRYPTION_KEYS_FILE.unlink()
    assert memory.context("Fix the wording")["stale"] is False
    assert [found["content"] for found in memory.rules("Deploy it")] == [rule["content"]]
