"""Exceptions: a narrower rule that takes a general one's place."""

import io
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from memory.contradictions.checks import queue_audit
from memory.domain.scopes import is_narrower
from tests.cast import contents, words

SIGN, DONT = "Always sign your commits", "Never sign your commits"
SHOP, BLOG = {"project": ["shop"]}, {"project": ["blog"]}


@pytest.fixture
def general(reviewer):
    return reviewer.rule(SIGN, {})


@pytest.fixture
def exception(reviewer, general):
    return reviewer.grant(DONT, SHOP)


def scope(tags="", paths=""):
    return SimpleNamespace(
        tags=tags.split(), paths=paths.split(), visibility="restricted" if "audience" in tags else "shared"
    )


@pytest.mark.parametrize(
    ("new", "old", "narrower"),
    [
        (scope("project:a"), scope(), True),
        (scope("project:a"), scope("project:a project:b"), True),
        (scope("project:a agent:x"), scope("project:a"), True),
        (scope("audience:x"), scope(), True),
        (scope(paths="old/**"), scope(), True),
        (scope(paths="src/old/**"), scope(paths="src/**"), True),
        (scope(paths="old/**"), scope(paths="*.py"), True),
        (scope(paths="src/**"), scope(paths="src/old/**"), False),
        (scope(paths="src/**"), scope(paths="src/"), False),
        (scope(paths="*.{js,ts}"), scope(paths="*.ts"), False),
        (scope("project:a"), scope("project:a"), False),
        (scope("agent:x"), scope("project:a"), False),
        (scope("skill:deploy"), scope(), False),
    ],
)
def test_a_rule_is_narrower_by_project_agent_or_path(new, old, narrower):
    assert is_narrower(new, old) == narrower


def test_it_is_offered_only_for_a_narrower_rule(reviewer, owner, general):
    assert reviewer.review(owner.rule(DONT, SHOP))["actions"] == ["override", "keep_both", "reject"]
    assert "override" not in reviewer.review(owner.rule(DONT, {}))["actions"]


def test_only_the_exception_holds_in_its_project(owner, exception, general):
    assert exception["overrides"] == [general["id"]]
    assert [owner.rules(tags=tags) for tags in (SHOP, BLOG, {})] == [[DONT], [SIGN], [SIGN]]


def test_a_task_in_two_projects_gets_both_with_where_each_holds(owner, exception):
    block = owner.post("context", tags={"project": ["shop", "blog"]})["block"]
    assert f"{SIGN}\n  [Except in project shop, where another rule holds.]" in block
    assert f"{DONT}\n  [Exception: in project shop, this takes the place of the general rule.]" in block


def test_an_exception_for_one_agent_is_no_business_of_another(reviewer, owner, teammate, general):
    reviewer.grant(DONT, {"audience": ["owner"]}, visibility="restricted")
    assert owner.rules(tags={}) == [DONT]
    assert teammate.post("context")["block"].endswith(f"- {SIGN}\n</rules>\n")


def test_an_exception_by_path_goes_by_the_tasks_files(reviewer, owner, general):
    reviewer.grant(DONT, {}, paths=["old/**"])
    given = [owner.rules(files=files) for files in (["old/a.py"], ["src/a.py"], ["old/a.py", "src/a.py"], [])]
    assert given == [[DONT], [SIGN], [SIGN, DONT], [SIGN]]
    assert "[Except on files that match `old/**`" in owner.post("context")["block"]


def test_a_session_that_holds_the_general_rule_is_sent_its_new_note(reviewer, owner, general):
    reviewer.grant(DONT, {}, paths=["old/**"])
    assert owner.rules(budget=0, held={"earlier": [f"{general['id']}:1"]}) == [SIGN]


def test_the_general_rule_is_back_the_moment_that_it_expires(reviewer, owner, general):
    granted = reviewer.grant(DONT, SHOP, until=(timezone.now() + timedelta(days=1)).isoformat())
    assert owner.rules(tags=SHOP) == [DONT]
    reviewer.edit(granted, expires_at=timezone.now().isoformat())
    assert owner.rules(tags=SHOP) == [SIGN]


def test_it_needs_a_reason_and_an_end_in_the_future(reviewer, owner, general):
    held = owner.rule(DONT, SHOP)
    assert "note" in reviewer.decide(held, "override", 400)["fields"]
    assert "future" in reviewer.decide(held, "override", 400, note="Why", expires_at="2020-01-01T00:00Z")["error"]
    assert "expires_at" in reviewer.decide(held, "keep_both", 400, expires_at="2090-01-01T00:00Z")["fields"]


def test_asking_for_one_always_waits_even_if_the_judge_sees_no_conflict(reviewer, owner, general):
    held = reviewer.rule("Write in English", SHOP, overrides=[general["id"]])
    assert (held["outcome"], owner.rules(tags=SHOP)) == ("held", [SIGN])
    reviewer.decide(held, "keep_both")
    assert owner.rules(tags=SHOP) == [SIGN, "Write in English"]


def test_only_a_wider_rule_that_the_writer_can_read_can_be_named(reviewer, owner, general):
    hidden = reviewer.rule("Tag releases", {"audience": ["teammate"]}, visibility="restricted")
    assert "in force" in owner.rule(DONT, SHOP, overrides=[hidden["id"]], expect=400)["error"]
    assert "narrower" in owner.rule(DONT, {}, overrides=[general["id"]], expect=400)["error"]


@pytest.mark.parametrize(
    "change", [{"tags": {"project": ["shop", "blog"]}}, {"content": "Do as you like"}, {"overrides": []}]
)
def test_an_exception_cannot_be_changed_without_a_new_grant(reviewer, owner, exception, change):
    assert reviewer.edit(exception, **change)["outcome"] == "held"
    assert [owner.rules(tags=tags) for tags in (SHOP, BLOG)] == [[DONT], [SIGN]]


def test_a_new_exception_replaces_the_one_that_it_contradicts(reviewer, owner):
    reviewer.rule("Indent code with 2 spaces", {})
    reviewer.grant("Indent code with 4 spaces", SHOP)
    reviewer.grant("Indent code with 8 spaces", SHOP)
    assert owner.rules(tags=SHOP) == ["Indent code with 8 spaces"]


@pytest.mark.parametrize(("action", "left"), [("keep", DONT), ("end", f"{SIGN} with GPG")])
def test_editing_the_general_rule_brings_its_exceptions_up(reviewer, owner, general, exception, action, left):
    assert reviewer.edit(general, content=f"{SIGN} with GPG")["outcome"] == "updated"
    [review] = reviewer.open_reviews()
    assert (review["subject_id"], owner.rules(tags=SHOP)) == (exception["id"], [DONT])
    reviewer.decide({"review_id": review["id"]}, action)
    assert owner.rules(tags=SHOP) == [left]


def test_replacing_the_general_rule_carries_its_exceptions_over_and_can_be_undone(reviewer, owner):
    reviewer.rule("Indent code with 2 spaces", {})
    reviewer.grant("Indent code with 8 spaces", SHOP)
    reviewer.decide(held := reviewer.rule("Indent code with 4 spaces", {}), "replace")
    assert [owner.rules(tags=tags)[0].split()[3] for tags in (SHOP, BLOG)] == ["8", "4"]
    assert [review["kind"] for review in reviewer.open_reviews()] == ["override_in_doubt"]
    reviewer.post(f"reviews/{held['review_id']}/undo")
    assert [[text.split()[3] for text in owner.rules(tags=tags)] for tags in (SHOP, BLOG)] == [["8"], ["2"]]


def test_a_grant_can_be_undone(reviewer, owner, general):
    reviewer.decide(held := owner.rule(DONT, SHOP), "override", note="Why")
    reviewer.post(f"reviews/{held['review_id']}/undo")
    assert owner.rules(tags=SHOP) == [SIGN]


def test_the_audit_and_a_memory_from_there_open_no_review(reviewer, owner, exception, work):
    owner.write("We never sign our commits.", tags=SHOP)
    queue_audit(even_if_unchanged=True), work()
    assert reviewer.open_reviews() == []


def test_a_snapshot_brings_back_the_exception_with_its_rule(admin, owner, exception):
    snapshot = admin.post("snapshots", label="then")
    admin.delete(exception)
    assert owner.rules(tags=SHOP) == [SIGN]
    admin.post(f"snapshots/{snapshot['id']}/restore", confirm=True)
    assert (owner.rules(tags=SHOP), admin.open_reviews()) == ([DONT], [])


def test_an_export_carries_exceptions_and_owners_to_another_store(admin, reviewer, exception, cluster):
    from django.db import connection

    from governance.actors import Actor
    from memory.transfer import exports, imports
    from tests.cast import Caller
    from tests.conftest import use_copy_of

    admin.name_owners("shop", "reviewer")
    lines = "".join(exports.export(actor=admin.actor)).encode()
    connection.close()
    other = use_copy_of(cluster, "openmemo")
    assert imports.import_file(actor=Actor.operator(), file=io.BytesIO(lines)).problems == []
    agent = Caller.agent("new")
    assert (agent.rules(tags=SHOP), agent.get("projects/shop")["owners"]) == ([DONT], ["reviewer"])
    connection.close()
    cluster.execute(f"DROP DATABASE {other} WITH (FORCE)")


def test_an_instruction_file_leaves_out_what_is_overridden(owner, exception):
    texts = [owner.post("rules/export", tags=tags)["files"]["AGENTS.md"] for tags in (SHOP, BLOG)]
    assert [(SIGN in text, DONT in text) for text in texts] == [(False, True), (True, False)]


def test_a_nested_file_is_offered_as_an_exception_and_comes_back_from_an_export_unchanged(bring, reviewer, owner):
    files = {"AGENTS.md": f"- {SIGN}.", "old/AGENTS.md": f"- {DONT}."}
    preview, outcomes = bring(files, {"index": 1, "resolution": "override"})
    assert ([found["overridable"] for found in preview["conflicts"]], outcomes) == ([True], {"created": 2})
    assert owner.rules(tags=SHOP, files=["old/a.py"]) == [f"{DONT}."]
    exported = owner.post("rules/export", tags=SHOP)["files"]
    assert "[Except on files that match `old/**`" in exported["AGENTS.md"]
    again = reviewer.post("rules/preview", files=exported, project="shop")
    assert [entry["status"] for entry in again["entries"]] == ["unchanged", "unchanged"]


def test_the_pages_say_where_it_holds_who_granted_it_and_why(page, owner, general, exception):
    granted = "Holds in project shop. Granted by reviewer"
    for path in (f"/cells/{general['id']}", f"/cells/{exception['id']}", "/projects/shop"):
        assert granted in words(page.text(path))
    assert "An exception takes its place here" in page.text("/simulator", agent="owner", tags="project:shop")


def test_the_first_client_is_told_in_the_text(owner, reviewer, general):
    from django.test import Client

    reviewer.grant(DONT, {}, paths=["old/**"])
    old = Client(headers={"Authorization": f"Bearer {owner.secret}", "User-Agent": "openmemo-client/0.1.0"})
    reply = old.post("/api/v1/context", {}, content_type="application/json").json()
    assert reply["block"].count("[Except on") == contents(reply["rules"])[0].count("[Except on") == 1
    assert "[Exception: on files" in contents(old.get("/api/v1/rulebook").json()["rules"])[1]


def test_a_rule_cannot_be_an_exception_to_its_own_exception(reviewer):
    general = reviewer.rule(SIGN, {}, paths=["*.py"])
    exception = reviewer.grant(DONT, {}, paths=["old/**"])
    assert "override" not in reviewer.review(reviewer.edit(general, overrides=[exception["id"]]))["actions"]


def test_no_tag_brings_an_exception_outside_its_files(reviewer, owner, general):
    reviewer.grant(DONT, {"skill": ["deploy"]}, paths=["old/**"])
    assert owner.rules(tags={"skill": ["deploy"]}, files=["src/a.py"]) == [SIGN]


def test_keeping_two_general_rules_leaves_an_exceptions_project_with_one(reviewer, owner):
    reviewer.rule("Indent code with 2 spaces", {})
    reviewer.grant("Indent code with 8 spaces", SHOP)
    reviewer.decide(reviewer.rule("Indent code with 4 spaces", {}), "keep_both")
    assert owner.rules(tags=SHOP) == ["Indent code with 8 spaces"]
