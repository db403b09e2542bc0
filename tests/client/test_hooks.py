import json
import shlex
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.rule_loader import put_in_force
from openmemo import Memory
from openmemo.briefing.composing import compose, compose_parts, size
from openmemo.hooks import claude_code
from openmemo.rulebook import Rule
from openmemo.rules.block import RULES_HEAD
from tests.cast import R, at_once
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


def test_the_command_gives_rules_and_memories_once(live, rule, owner, laptop):
    owner.write("The last deploy took an hour")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(laptop), "prompt": "deploy \0\ud800"}
    first, second = (json.loads(command("hook", "claude-code", stdin=json.dumps(event), cwd="/").stdout) for _ in "12")
    said = first.pop("hookSpecificOutput")
    assert (first, second) == ({}, {})
    assert said["hookEventName"] == "UserPromptSubmit"
    assert all(text in said["additionalContext"] for text in (R, "an hour", "memory_write"))


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [([], "{", "not JSON"), (["--agent=a"], "[]", "a JSON object"), (["--part", "3/2"], "{}", "like 2/12")],
)
def test_bad_input_is_named(arguments, stdin, cause):
    assert cause in command("hook", "claude-code", *arguments, stdin=stdin, status=1).stderr


def test_a_start_with_no_task_brings_no_unrelated_memory(told, owner):
    owner.write("The last deploy took an hour")
    assert "<memories>" not in told("SessionStart", source="startup")


def test_a_resumed_session_keeps_its_rules_and_one_that_was_rewound_gets_them_again(told, rule, reviewer, laptop):
    reviewer.rule("Prices are in cents", {})
    (transcript := laptop.parent / "transcript.jsonl").write_text('{"type":"user"}\n')
    prompt = {"prompt": "Deploy it", "transcript_path": str(transcript)}
    assert R in told("SessionStart", source="startup") + told("UserPromptSubmit", **prompt)
    assert told("SessionStart", source="resume") + told("UserPromptSubmit", **prompt) == ""
    with transcript.open("a") as file:
        file.write('{"type":"last-prompt","rewound":true}\n')
    said = told("UserPromptSubmit", **prompt)
    assert [R in said, "in cents" in said] == [True, False]


@pytest.mark.parametrize(
    ("path", "event"),
    [
        ("shop/.claude/commands/ship.md", {"name": "UserPromptSubmit", "prompt": "/ship now"}),
        (".claude/commands/team/ship.md", {"name": "UserPromptSubmit", "prompt": "/team:ship"}),
        ("shop/.claude/commands/ship.md", {"name": "UserPromptExpansion", "command_name": "ship"}),
        (".claude/skills/ship/SKILL.md", {"name": "PreToolUse", "tool_name": "Skill", "tool_input": {"skill": "ship"}}),
    ],
)
def test_a_command_or_a_skill_brings_the_rules_of_its_body(told, rule, laptop, path, event):
    (laptop.parent / path).parent.mkdir(parents=True)
    (laptop.parent / path).write_text("Write the migration and deploy it")
    assert R in told(**event)


def test_a_session_in_a_folder_gets_that_folders_rules_and_reads_paths_from_there(told, reviewer, laptop):
    reviewer.rule("Prices are in cents", {}, paths=["src/**"])
    reviewer.rule("Round each line", {}, paths=["src/billing/**"])
    (laptop / "src").mkdir()
    assert "in cents" in told("SessionStart", cwd=str(laptop / "src"))
    assert "Round" in told("UserPromptSubmit", cwd=str(laptop / "src"), prompt="See @billing/pay.py")


def test_a_path_in_a_worktree_below_the_checkout_is_read_from_that_worktrees_top(told, reviewer, laptop):
    reviewer.rule("Prices are in cents", {}, paths=["billing/**"])
    (tree := laptop / ".claude/worktrees/w").mkdir(parents=True)
    (tree / ".git").write_text("gitdir: ../../../.git/worktrees/w")
    assert "in cents" in told("PreToolUse", tool_name="Write", tool_input={"file_path": f"{tree}/billing/pay.py"})


def test_a_session_in_a_submodule_gets_the_parent_repositorys_rules(told, reviewer, laptop):
    (inner := laptop / "vendor/pay").mkdir(parents=True)
    (inner / ".git").write_text("gitdir: ../../.git/modules/pay")
    (inner / ".openmemo.toml").write_text('project = "pay"')
    (laptop / ".gitmodules").write_text('[submodule "pay"]\n\tpath = vendor/pay\n')
    reviewer.rule("Prices are in cents", {"project": ["shop"]})
    reviewer.rule("Keys are never logged", {"project": ["shop"]}, paths=["vendor/pay/keys/**"])
    reviewer.rule("Cards are tokenised", {"project": ["pay"]})
    said = told("SessionStart", cwd=str(inner))
    assert ["in cents" in said, "tokenised" in said, "never logged" in said] == [True, True, False]
    assert "never logged" in told("PreToolUse", cwd=str(inner), tool_name="Edit", tool_input={"file_path": "keys/a.py"})
    assert "never logged" in command("context", "--files", "keys/a.py", cwd=inner).stdout
    from_above = {"session_id": "above", "tool_name": "Edit", "tool_input": {"file_path": "vendor/pay/a.py"}}
    assert "tokenised" in told("PreToolUse", **from_above)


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
    assert told("UserPromptSubmit", prompt="Something else") == (
        f'[OpenMemo] Withdrawn, so this text no longer binds you: "{R}"\n'
        f'[OpenMemo] Reworded, so this text no longer binds you: "{other["content"]}"\n'
        f"{RULES_HEAD}- Deploy only from a signed tag\n</rules>\n"
    )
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
    sizes = {"a": 30_000, "b": 30_000, "c": 60_000}
    put_in_force(reviewer.actor, [{"content": x * n, "priority": "critical"} for x, n in sizes.items()])
    reasons = [hook("PreToolUse", **APPLY).get("permissionDecisionReason", "") for _ in range(4)]
    assert [[x for x, n in sizes.items() if x * n in reason] for reason in reasons] == [["a"], ["b"], ["c"], []]


def many(count, **fields):
    return [{"content": f"Rule {number}: " + "word " * 50 + "😀.", **fields} for number in range(count)]


def test_what_one_value_cannot_hold_on_a_tool_call_comes_in_a_denial(hook, reviewer):
    put_in_force(reviewer.actor, rules := many(60, tags=["skill:deploy"]))
    reply = hook("PreToolUse", **APPLY)
    values = [reply["additionalContext"], reply["permissionDecisionReason"]]
    assert max(map(size, values)) <= 10_000
    assert {"".join(values).count(rule["content"]) for rule in rules} == {1}
    assert hook("PreToolUse", **APPLY) == {"additionalContext": ""}


def test_100_000_characters_of_rules_arrive_whole_in_several_values(told, reviewer):
    put_in_force(reviewer.actor, rules := many(390))
    for event in ({"name": "SessionStart"}, {"name": "SessionStart"}, {"name": "SubagentStart", "agent_id": "a"}):
        values = at_once(*(partial(told, **event, openmemo_part=(number, 12)) for number in range(12, 0, -1)))
        assert max(map(size, values)) <= 10_000
        assert {"".join(values).count(rule["content"]) for rule in rules} == {1}
    assert told("UserPromptSubmit", prompt="yes") == ""


def test_with_hooks_in_the_users_settings_and_the_projects_each_rule_comes_once(told, reviewer):
    put_in_force(reviewer.actor, rules := many(50))
    hooks = [
        {"openmemo_part": (number, 3), "openmemo_scope": scope} for scope in (None, "project") for number in (1, 2, 3)
    ]
    said = "".join(at_once(*(partial(told, "SessionStart", **which) for which in hooks)))
    assert {said.count(rule["content"]) for rule in rules} == {1}


def test_the_rules_of_a_part_that_no_hook_came_for_are_sent_again(told, reviewer):
    put_in_force(reviewer.actor, rules := many(50))
    said = told("SessionStart", openmemo_part=(1, 2)) + told("PreToolUse", **APPLY)
    assert {said.count(rule["content"]) for rule in rules} == {1}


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


@given(st.lists(st.integers(1, 2500), max_size=12), st.integers(1000, 2000), st.integers(2, 8), st.sampled_from("x😀"))
def test_each_part_fits_and_a_rule_counts_as_sent_only_if_all_of_it_is(lengths, cap, most, letter):
    rules = [Rule(str(n), 1, chr(0x4E00 + n) * length + letter, "medium") for n, length in enumerate(lengths)]
    parts = compose_parts([], rules, ["m" * 500], cap, most)
    whole, sent = "".join(part.text for part in parts), {rule.id for part in parts for rule in part.rules}
    assert len(parts) <= most
    assert max(size(part.text) for part in parts) <= cap
    assert all(whole.count(rule.content[0]) == len(rule.content) - 1 for rule in rules if rule.id in sent)
    assert ("do not fit" in whole) == (len(sent) < len(rules))
