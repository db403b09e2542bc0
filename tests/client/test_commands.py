import subprocess
import sys

import pytest

from openmemo import NotConfigured
from openmemo.project import find_project
from openmemo.spool import Spool
from tests.cast import OPPOSITE, R, contents
from tests.live import command, json_from

DEPLOY = '{"skill": ["deploy"]}'


def test_adding_editing_and_removing(live):
    add = ("add", "--collection", "decision", "--content", "The shop uses PostgreSQL")
    cell = command(*add).stdout.strip()
    assert command(*add, status=1).stdout == command(*add, "--dedupe").stdout == f"{cell}\n"
    assert "small talk" in command("add", "ok thanks", status=1).stderr
    command("edit", cell, "--content", "-", "--reason", "Moved", stdin="The shop uses \x1b[2JMySQL\n")
    assert "version" in json_from("edit", cell, "--priority", "low", "--version", "1", status=1)["error"]
    assert "project:shop  The shop uses \\x1b[2JMySQL" in command("list").stdout
    assert [version["reason"] for version in json_from("history", cell)] == ["", "Moved"]
    assert "Moved" in command("history", cell).stdout
    assert "in decision" in command("stats").stdout
    command("remove", cell)
    command("remove", cell, status=1)
    assert subprocess.check_output([sys.executable, "-m", "openmemo", "list", "--json"]) == b"[]\n"


def test_a_held_rule_prints_its_review_and_what_it_contradicts(live, rule, reviewer):
    done = command("add", "--content", OPPOSITE, "--tags", DEPLOY, "--mandatory", "--priority", "critical")
    [review] = reviewer.open_reviews()
    assert done.stdout.split()[1] == f"{live.url}/reviews/{review['id']}"
    assert R in done.stderr


def test_searching_by_tags_is_exact_with_rules_first_and_needs_no_model(live, owner, reviewer, without):
    owner.write("Releases go out on Tuesdays", tags={"skill": ["deploy"]})
    owner.write("The blog is released by hand", tags={"skill": ["deploy"], "project": ["blog"]})
    owner.write("The canary gets a tenth of the traffic")
    reviewer.rule()
    ranked = json_from("search", "--tags", DEPLOY, "--text", "canary traffic")
    without("embedder")
    exact = contents(json_from("search", "--tags", DEPLOY))
    assert exact == [R, "Releases go out on Tuesdays"]
    assert contents(ranked) == [*exact, "The canary gets a tenth of the traffic"]


def test_detect_and_context(live, rule, laptop):
    assert json_from("detect", "--text", "hello", "--files", "a.txt", "main.tf") == {"domain": ["infra"]}
    done = command("context", "--text", "deploy")
    assert R in done.stdout
    assert done.stderr == ""
    assert "project is unknown" in command("context", "deploy", cwd=laptop.parent).stderr
    assert "valid JSON" in command("context", "--tags", "{skill", status=1).stderr


def test_a_personal_key_is_stored_apart_and_never_reaches_an_agent(live, reviewer, owner, monkeypatch):
    monkeypatch.delenv("OPENMEMO_API_KEY")
    assert "agent's key" in command("login", stdin=owner.secret, status=1).stderr
    assert "agent with a shell" in command("login", stdin=reviewer.secret).stderr
    assert json_from("add", R, "--mandatory", "--protected")["status"] == "active"
    event = '{"hook_event_name": "SessionStart"}'
    assert "no OpenMemo key" in command("hook", "claude-code", stdin=event).stdout
    command("logout")
    command("list", status=1)
    monkeypatch.setenv("OPENMEMO_API_KEY", reviewer.secret)
    said = command("hook", "claude-code", stdin=event).stdout
    assert "personal key" in said
    assert R not in said
    for refusing in (["mcp"], ["connect", "cursor"]):
        assert "personal key" in command(*refusing, status=1).stderr


@pytest.mark.parametrize("remote", ["git@git.example:team/billing.git", "https://me:secret@git.example/team/billing/"])
def test_the_project_is_the_files_or_else_the_remotes(laptop, remote):
    (inner := laptop / "src" / "deep").mkdir(parents=True)
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "remote", "add", "origin", remote], check=True)
    assert find_project(inner) == ("shop", laptop)
    for text in ('project = "shop"\nurl = "https://other.example"', "project = 3", "project ="):
        (laptop / ".openmemo.toml").write_text(text)
        with pytest.raises(NotConfigured, match="openmemo"):
            find_project(inner)
    (laptop / ".openmemo.toml").unlink()
    assert find_project(inner) == ("billing", laptop)


@pytest.mark.parametrize("content", ["{not json", '{"format": 99}'])
def test_drain_says_which_files_it_cannot_read(live, content):
    (folder := Spool().folder).mkdir(parents=True)
    (folder / "0001-a.json").write_text(content)
    assert "0001-a" in command("drain", "--once", status=1).stderr
