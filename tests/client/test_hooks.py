import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.rule_loader import put_in_force
from openmemo import Memory
from openmemo.briefing.composing import compose, size
from openmemo.hooks import claude_code
from openmemo.rulebook import Rule
from tests.cast import R
from tests.live import command

APPLY = {"tool_name": "Bash", "tool_input": {"command": "terraform apply"}}


@pytest.fixture
def hook(live, laptop):
    def send(name, **event):
        reply = claude_code.answer({"hook_event_name": name, "session_id": "s", "cwd": str(laptop)} | event, Memory)
        return {"additionalContext": ""} | reply.pop("hookSpecificOutput", {}) | reply

    return send


@pytest.fixture
def told(hook):
    return lambda name, **event: hook(name, **event)["additionalContext"]


def test_the_command_gives_rules_and_memories_with_every_prompt(live, rule, owner, laptop):
    owner.write("The last deploy took an hour")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(laptop), "prompt": "deploy \0\ud800"}
    for first in (True, False):
        reply = json.loads(command("hook", "claude-code", stdin=json.dumps(event), cwd="/").stdout)
        said = reply.pop("hookSpecificOutput")
        assert reply == {}
        assert said["hookEventName"] == "UserPromptSubmit"
        assert [text in said["additionalContext"] for text in (R, "an hour", "memory_write")] == [True, True, first]
    assert "not JSON" in command("hook", "claude-code", stdin="{", status=1).stderr


def test_compaction_and_subagents_get_the_rules_of_the_work_under_way(told, rule, reviewer):
    reviewer.rule("Prices are in cents", {"project": ["shop"]})
    said = told("SessionStart", source="startup")
    assert "in cents" in said
    assert R not in said
    told("UserPromptSubmit", prompt="Deploy it")
    assert R in told("SessionStart", source="compact")
    assert R in told("SubagentStart", agent_id="helper")
    for _ in range(6):
        told("UserPromptSubmit", prompt="Now the wording of the home page")
    assert R not in told("SessionStart", source="compact")


def test_a_withdrawn_or_reworded_rule_is_named_once(told, rule, reviewer):
    other = reviewer.rule("Deploy only from the main branch")
    told("UserPromptSubmit", prompt="Deploy it")
    assert "no longer" not in told("UserPromptSubmit", prompt="Something else")
    reviewer.delete(rule)
    reviewer.edit(other, content="Deploy only from a signed tag")
    lines = told("UserPromptSubmit", prompt="Something else").splitlines()
    assert [(line.split()[1], line.split('"')[1]) for line in lines] == [
        ("Withdrawn,", R),
        ("Reworded,", other["content"]),
    ]
    assert told("UserPromptSubmit", prompt="Something else") == ""


def test_a_critical_rule_not_yet_seen_denies_a_call_once(hook, told, reviewer):
    critical = reviewer.rule(priority="critical")
    assert R not in told("UserPromptSubmit", prompt="fix the wording")
    denied = hook("PreToolUse", **APPLY)
    assert denied["permissionDecision"] == "deny"
    assert R in denied["permissionDecisionReason"]
    assert hook("PreToolUse", **APPLY) == {"additionalContext": ""}
    assert "permissionDecision" in hook("PreToolUse", **APPLY, session_id="another")
    reviewer.edit(critical, content="Never run rm -rf in production or staging")
    assert "permissionDecision" not in hook("PreToolUse", **APPLY | {"tool_name": "mcp__openmemo__memory_flag"})
    assert "or staging" in hook("PreToolUse", **APPLY)["permissionDecisionReason"]


def test_other_rules_come_with_the_call_by_its_paths_and_not_by_what_it_writes(told, hook, rule, reviewer, laptop):
    reviewer.rule("Prices are in cents", {}, paths=["/pricing/**"])
    write = {"tool_name": "Write", "tool_input": {"file_path": f"{laptop}/pricing/a.txt", "content": "deploy"}}
    reply = hook("PreToolUse", **write)
    assert ["in cents" in reply["additionalContext"], R in str(reply), "permissionDecision" in reply] == [1, 0, 0]
    assert told("PreToolUse", **write) == ""


def test_a_call_meets_the_rules_of_another_repository_and_of_what_follows_a_patch(hook, reviewer, laptop):
    reviewer.rule(priority="critical")
    reviewer.rule("Invoices are append-only", {"project": ["billing"]}, priority="critical")
    (laptop.parent / "billing").mkdir()
    (laptop.parent / "billing/.openmemo.toml").write_text('project = "billing"')
    assert "append-only" in str(hook("PreToolUse", tool_name="Edit", tool_input={"file_path": "../billing/a/b.txt"}))
    reviewer.rule("Generated code is never edited", {}, paths=["gen/**"], priority="critical")
    (laptop / "gen").mkdir()
    assert "Generated" in str(hook("PreToolUse", tool_name="Bash", tool_input={"command": "cd gen && rm a"}))
    patch = "*** Begin Patch\n*** Update File: a.txt\n+ deploy\n*** End Patch\n"
    assert R not in str(hook("PreToolUse", tool_name="Bash", tool_input={"command": patch}))
    assert R in str(hook("PreToolUse", tool_name="Bash", tool_input={"command": f"{patch}terraform apply"}))


def test_denials_keep_to_the_cap_and_end(hook, reviewer):
    sizes = {"a": 6000, "b": 6000, "c": 12_000}
    put_in_force(reviewer.actor, [{"content": x * n, "priority": "critical"} for x, n in sizes.items()])
    reasons = [hook("PreToolUse", **APPLY).get("permissionDecisionReason", "") for _ in range(4)]
    assert [[x for x, n in sizes.items() if x * n in reason] for reason in reasons] == [["a"], ["b"], ["c"], []]


def test_over_the_cap_it_says_so_first_keeps_critical_rules_and_records_the_cut(hook, told, reviewer):
    rules = [{"content": f"Rule {n}: " + "😀" * 200, "priority": "critical" if n > 37 else "low"} for n in range(40)]
    put_in_force(reviewer.actor, rules)
    reply = hook("UserPromptSubmit", prompt="hello")
    first, _, _, top, second, *_ = (said := reply["additionalContext"]).splitlines()
    assert (size(said) <= 10_000, "memory_rules" in first, "did not fit" in reply["systemMessage"]) == (True,) * 3
    assert top[:20] == "- [critical] Rule 38"
    assert second[:20] == "- [critical] Rule 39"
    [receipt] = reviewer.get("receipts")["results"]
    assert len(receipt["cut"]) == 40 - said.count("Rule ") == int(first.split()[1])
    fetched = command(*shlex.split(first.split("`")[1])[1:]).stdout
    assert all(rule["content"] in fetched for rule in rules)
    later = told("UserPromptSubmit", prompt="hello")
    assert all(rule["content"] in said + later for rule in rules)


def test_an_outage_is_announced_to_the_agent_and_the_person_on_every_prompt(live, hook, reviewer):
    reviewer.rule(priority="critical")
    live.stop()
    reply = hook("SessionStart")
    assert all("they are unknown" in reply[name] for name in ("systemMessage", "additionalContext"))
    live.start()
    hook("SessionStart")
    live.stop()
    for _ in range(2):
        reply = hook("UserPromptSubmit", prompt="hello")
        assert all("may be stale" in reply[name] for name in ("systemMessage", "additionalContext"))
    assert R in hook("PreToolUse", **APPLY)["permissionDecisionReason"]


def test_an_unknown_project_is_warned_of_once_and_a_broken_file_costs_no_other_rule(hook, rule, laptop):
    assert "project is unknown" in hook("SessionStart", cwd=str(laptop.parent))["systemMessage"]
    assert "systemMessage" not in hook("UserPromptSubmit", cwd=str(laptop.parent))
    (laptop / ".openmemo.toml").write_text("project =")
    reply = hook("UserPromptSubmit", prompt="deploy", session_id="another")
    assert ".openmemo.toml cannot be read" in reply["systemMessage"]
    assert R in reply["additionalContext"]


@given(st.lists(st.integers(1, 900), max_size=12), st.lists(st.integers(1, 600), max_size=3), st.integers(800, 4000))
def test_a_briefing_fits_and_never_drops_a_rule_silently(lengths, notices, cap):
    rules = [Rule(str(n), 1, f"{n}😀" + "x" * length, "medium") for n, length in enumerate(lengths)]
    made = compose([f"{'n' * length}\n" for length in notices], rules, ["m" * 500], cap)
    assert size(made.text) <= cap
    assert made.rules == [rule for rule in rules if f"- {rule.content}\n" in made.text]
    assert made.text.startswith(f"[OpenMemo] {len(rules) - len(made.rules)} of") == (made.rules != rules)
