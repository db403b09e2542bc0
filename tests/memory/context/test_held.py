"""A caller says what its prompt holds, and the receipt says how each rule arrived."""

import pytest

from tests.cast import Caller, R, contents, words

CENTS, HOUR = "Prices are in cents", "The last deploy took an hour"


def mark(cell):
    return f"{cell['id']}:{cell['version']}"


def test_what_is_held_is_left_out_and_the_receipt_says_how_it_arrived(rule, reviewer, owner, page):
    in_file, new = reviewer.rule(CENTS, {}), reviewer.rule("Tag each release")
    memory, whole = owner.write(HOUR), owner.post("context", text="Deploy it")
    held = {"earlier": [mark(rule), mark(memory)], "file": [mark(in_file)]}
    reply = owner.post("context", text="Deploy it", held=held, host="codex")
    assert (contents(reply["rules"]), reply["memories"], reply["entries"]) == ([new["content"]], [], [])
    assert R not in reply["block"]
    receipt = owner.get("receipts")["results"][-1]
    assert receipt["rules_hash"] == whole["rules_hash"]
    arrived = {given["id"]: given["arrived"] for given in receipt["rules"]}
    assert arrived == {rule["id"]: "earlier", in_file["id"]: "file", new["id"]: "sent"}
    assert receipt["host"] == "codex"
    assert "from an instruction file" in page.text(f"/agents/{owner.key.principal_id}")


def test_an_older_version_does_not_count_as_held(rule, reviewer, owner):
    reviewer.edit(rule, content="Never delete data in production")
    assert owner.rules(text="Deploy it", held={"earlier": [mark(rule)]}) == ["Never delete data in production"]


def test_a_check_that_finds_nothing_new_leaves_no_receipt(rule, owner):
    assert owner.post("context", text="Deploy it", budget=0, held={"earlier": [mark(rule)]})["receipt_id"] is None
    assert owner.get("receipts")["results"] == []


def test_a_check_sees_a_change_at_once_and_reveals_no_hidden_rules_tag(rule, reviewer, owner):
    hidden = reviewer.rule(CENTS, {"situation": ["merger"], "audience": ["teammate"]}, visibility="restricted")
    check = {"text": "Deploy the merger", "budget": 0, "held": {"earlier": [mark(rule), mark(hidden), ""]}}
    assert owner.post("context", **check)["detected"] == {"skill": ["deploy"]}
    assert owner.rules(**check | {"text": "Deploy it"}) == []
    reviewer.rule("Tag each release")
    assert owner.rules(**check | {"text": "Deploy it"}) == ["Tag each release"]


def test_a_focused_context_leaves_out_a_memory_about_other_files(owner):
    owner.write(HOUR, paths=["infra/**"])
    asked = {"text": "How long does a deploy take?", "focused": True}
    assert owner.post("context", **asked)["memories"] == []
    assert contents(owner.post("context", **asked, files=["infra/main.tf"])["memories"]) == [HOUR]


def test_with_no_task_no_memory_comes_for_being_new(owner):
    owner.write(HOUR)
    assert contents(owner.post("context")["memories"]) == [HOUR]
    assert owner.post("context", held={})["memories"] == []


@pytest.mark.parametrize("held", [[], {"later": []}, {"file": "a"}, {"earlier": [1]}])
def test_a_wrong_shape_is_refused(owner, held):
    assert "ID:VERSION" in owner.post("context", 400, held=held)["error"]


def test_the_agents_page_shows_each_host_and_who_is_only_on_demand(owner, teammate, outsider, page):
    for agent, host in [(owner, "codex"), (owner, "mcp"), (teammate, "mcp"), (Caller.agent("own"), "<b>mine")]:
        agent.post("context", host=host)
    shown = words(page.text("/agents"))
    assert "owner Codex every turn · last delivery" in shown
    assert "teammate MCP only on demand · last delivery" in shown
    assert "outsider No rules delivered yet" in shown
    assert "own <b>mine · last delivery" in shown
    assert shown.count("MCP") == 1
