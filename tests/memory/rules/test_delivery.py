from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from memory.cells import store
from memory.domain.state import CellState
from memory.models import Cell, VocabularyEntry
from memory.rules import vocabulary
from memory.storage.vectors import Embedded
from tests.cast import DEPLOY, Caller, R, amend, contents


@pytest.mark.parametrize(
    "context",
    [
        {"text": "Let's deploy the terraform changes"},
        {"tags": {"skill": ["Deploy "]}},
        {"text": "We are rolling out 4.2 tonight"},
        {"text": "run deployService()"},
        {"files": ["deploy/prod.sh"]},
        {"files": ["C:\\work\\shop\\deploy\\prod.ps1"]},
    ],
)
def test_a_rule_is_delivered_when_its_tag_is_given_or_detected(rule, owner, context):
    assert owner.rules(**context) == [R]


def test_a_rule_is_not_delivered_for_being_similar(rule, owner):
    reply = owner.post("context", text="Is it fine to run rm -rf here?")
    assert (reply["rules"], reply["memories"], reply["block"]) == ([], [], "")


def test_an_untagged_rule_is_delivered_in_any_context(reviewer, owner):
    reviewer.rule(tags={})
    assert contents(owner.post("context")["rules"]) == [R]
    assert owner.rules(text="Write a poem", tags={"project": ["x"]}) == [R]


def test_a_rule_for_one_project_stays_out_of_another(reviewer, owner):
    reviewer.rule(tags={"project": ["a"]})
    assert owner.rules(tags={"project": ["b"]}) == []
    assert owner.rules(text="no project") == []
    assert owner.rules(tags={"project": ["b", "A"]}) == [R]


def test_every_restriction_and_any_one_trigger_must_be_met(reviewer, owner, teammate):
    reviewer.rule(tags={"project": ["a"], "agent": ["owner"], "skill": ["deploy"], "situation": ["incident"]})
    assert owner.rules(tags={"project": ["a"], "situation": ["incident"]}) == [R]
    assert owner.rules(tags={"project": ["a"]}) == []
    assert teammate.rules(tags={"project": ["a"], **DEPLOY}) == []


def test_path_triggers_match_files_and_paths_in_the_text(reviewer, owner):
    reviewer.rule(tags={}, paths=["src/api/**/*.{ts,tsx}"])
    assert owner.rules(files=["/home/me/shop/src/api/v2/orders.tsx"]) == [R]
    assert owner.rules(text="Please fix src/api/orders.ts.") == [R]
    assert owner.rules(files=["src/web/orders.ts"]) == []


def test_a_trigger_outside_the_vocabulary_is_detected_by_its_own_name(reviewer, owner):
    reviewer.rule(tags={"domain": ["data-warehouse"], "skill": ["部署"]})
    assert owner.rules(text="Tidy up the data warehouses") == [R]
    assert owner.rules(text="今天要部署服务") == [R]


def test_an_edit_to_the_vocabulary_counts_from_the_next_request(rule, admin, owner):
    assert owner.rules(text="Time to yeet it") == []
    entry = VocabularyEntry.objects.get(value="deploy")
    vocabulary.save_entry(actor=admin.actor, entry=entry, dimension="skill", value="deploy", words=["yeet"], paths=[])
    assert owner.rules(text="Time to yeet it") == [R]


def test_300_rules_all_arrive_whole_and_critical_first_over_a_budget_of_100(reviewer, owner):
    texts = [f"Service {number} must log its request ids." for number in range(300)]
    states = [
        CellState(text, mandatory=True, visibility="shared", priority="critical" if i % 100 == 99 else "low")
        for i, text in enumerate(texts)
    ]
    actor = reviewer.actor
    with transaction.atomic():  # Past the judge, which is not what this is about.
        store.create([store.Step(actor, Cell(owner=actor.principal), state, "created") for state in states], Embedded())
    owner.write("Request ids are UUIDs")
    reply = owner.post("context", text="request ids", budget=100)
    assert contents(reply["rules"])[:3] == texts[99::100]
    assert sorted(contents(reply["rules"])) == sorted(texts)
    assert all(text in reply["block"] for text in texts)
    assert (reply["over_budget"], reply["memories"]) == (True, [])


def test_rules_arrive_with_every_model_down(rule, owner, without):
    without("embedder", "judge", "judge_embedder")
    reply = owner.post("context", text="deploy it")
    assert contents(reply["rules"]) == [R]
    assert reply["degraded"] is True


def test_the_budget_goes_to_rules_then_critical_entries_then_the_rest(rule, reviewer, owner):
    reviewer.write("The pager number is 555-0100.", priority="critical")
    owner.write("The last deploy took nine minutes.")
    full = owner.post("context", text="deploy")
    assert contents(full["memories"]) == ["The pager number is 555-0100.", "The last deploy took nine minutes."]
    assert full["tokens"] == -(-len(full["block"].encode()) // 4)
    tight = owner.post("context", text="deploy", budget=full["tokens"] - 1)
    assert contents(tight["memories"]) == ["The pager number is 555-0100."]
    assert not tight["over_budget"]


def test_the_default_budget_is_the_constitutions(owner):
    owner.write("The last deploy took nine minutes.")
    assert owner.post("context", text="deploy")["memories"]
    amend(recall={"budget": 5})
    assert not owner.post("context", text="deploy")["memories"]


def test_memories_of_another_project_stay_out_of_a_context(owner):
    owner.write_all([{"content": f"Project {name} deploys hourly", "tags": {"project": [name]}} for name in "ab"])
    reply = owner.post("context", text="deploys hourly", tags={"project": ["a"]})
    assert contents(reply["memories"]) == ["Project a deploys hourly"]


def test_a_cell_vanishes_from_every_read_the_moment_it_lapses(reviewer, owner, sql):
    tomorrow = (timezone.now() + timedelta(days=1)).isoformat()
    cell = reviewer.rule(expires_at=tomorrow)
    assert owner.rules() == [R]
    sql.execute("UPDATE memory_cell SET expires_at = now()")
    assert owner.rules() == owner.listed() == owner.recalled(R) == reviewer.listed() == []
    owner.read(cell, 404)
    assert reviewer.listed(status="expired") == [R]


def test_the_hash_changes_exactly_when_the_rules_do(rule, reviewer, owner):
    first = owner.post("context", tags=DEPLOY)["rules_hash"]
    owner.write("An unrelated memory")
    assert owner.post("context", text="deploy")["rules_hash"] == first
    reviewer.edit(rule, content=R + " or staging")
    assert owner.post("context", tags=DEPLOY)["rules_hash"] != first


def test_a_restricted_rule_binds_its_audience_and_not_its_owner(reviewer, owner, teammate, outsider):
    held = owner.rule(tags={"audience": ["teammate"], "domain": ["layoffs"]}, visibility="restricted")
    reviewer.decide(held, "approve")
    assert teammate.rules(text="layoffs") == [R]
    assert owner.rules(text="layoffs") == []
    assert outsider.post("context", text="layoffs")["tags"] == {"agent": ["outsider"]}


@pytest.mark.parametrize("dimension", ["agent", "audience", "editors"])
def test_an_agent_cannot_say_who_it_is_in_a_context(owner, dimension):
    assert "tags" in owner.post("context", 400, tags={dimension: ["teammate"]})["fields"]


def test_a_person_may_ask_as_any_agent(reviewer):
    Caller.agent("bot", fixed_tags=["skill:deploy"])
    reviewer.rule(tags={"agent": ["bot"], **DEPLOY})
    assert reviewer.rules(agent_id="bot") == reviewer.rules(tags={"agent": ["bot"]}) == [R]
    assert reviewer.rules(agent_id="someone-new") == []


def test_a_key_limited_to_projects_gets_all_their_rules_when_it_names_none(reviewer):
    for name in "abc":
        reviewer.rule(f"Log as {name}", tags={"project": [name]})
    limited = Caller.agent("limited", projects=["a", "b"])
    assert limited.rules(text="anything") == ["Log as a", "Log as b"]
    assert limited.rules(tags={"project": ["b"]}) == ["Log as b"]
    assert limited.post("context", 403, tags={"project": ["c"]})["code"] == "project_denied"
