"""Guards in the hooks, the SDK and the adapters, against a server."""

import asyncio
import json
import re

import pytest

from openmemo import Memory, RulesUnknown, files
from openmemo.guards.form import from_line
from openmemo.hooks import bridge, claude_code, codex, copilot, cursor, gemini, opencode, vscode
from openmemo.tools import call_tool
from tests.live import command

NEVER, DESTROY = "Never run terraform destroy", "cd infra && terraform destroy"
EVENTS = {claude_code: "PreToolUse", codex: "PreToolUse", copilot: "PreToolUse", vscode: "PreToolUse"}
EVENTS |= {gemini: "BeforeTool", cursor: "preToolUse", opencode: "tool"}


@pytest.fixture
def guarded(live, reviewer):
    def make(line="deny command: terraform destroy", text=NEVER, tags=None, **fields):
        return reviewer.rule(text, tags or {"situation": ["quarter-end"]}, guards=[from_line(line)], **fields)

    return make


def send(host, text=DESTROY, **more):
    event = {"hook_event_name": EVENTS[host], "session_id": "s", "tool_name": "Bash", "tool_input": {"command": text}}
    return host.answer(event | more, Memory)


def decision(reply):
    output = reply.get("hookSpecificOutput", {}) | reply
    said = output.get("permissionDecision") or output.get("decision") or output.get("permission")
    return said or ("deny" if output.get("denial") else None)


def id_in(reply):
    return re.search(r"with the id (\w+)", json.dumps(reply))[1]


def outcomes(reviewer):
    return [row["outcome"] for row in reviewer.get("violations")["results"]][::-1]


def test_every_host_stops_the_call_every_time_and_quotes_the_rule(guarded, reviewer):
    guarded()
    replies = [send(host) for host in EVENTS for _ in "12"]
    assert {(decision(reply), NEVER in json.dumps(reply)) for reply in replies} == {("deny", True)}
    assert outcomes(reviewer) == ["denied"] * len(replies)


def test_a_host_that_cannot_ask_denies_and_says_why(guarded):
    guarded("ask command: terraform destroy")
    asking = {host for host in EVENTS if decision(send(host)) == "ask"}
    assert asking == {claude_code, copilot, vscode, gemini}
    for reply in (send(codex), send(claude_code, permission_mode="bypassPermissions")):
        assert (decision(reply), "nobody can be asked" in json.dumps(reply)) == ("deny", True)


def test_the_bridge_asks_only_if_its_host_says_that_it_can(guarded):
    guarded("ask command: terraform destroy")
    event = {"event": "tool", "tool": "exec", "arguments": {"command": DESTROY}}
    assert NEVER in bridge.answer(event | {"can_ask": True}, Memory)["question"]
    assert NEVER in bridge.answer(event, Memory)["denial"]


def test_a_warning_lets_the_call_pass_and_reaches_the_model(guarded, reviewer):
    guarded("warn command: terraform destroy")
    reply = send(claude_code)
    assert (decision(reply), NEVER in reply["hookSpecificOutput"]["additionalContext"]) == (None, True)
    assert decision(send(opencode, session_id="o")) is None
    assert NEVER in opencode.answer({"hook_event_name": "model", "session_id": "o"}, Memory)["context"]
    assert outcomes(reviewer) == ["warned", "warned"]


def test_a_critical_rule_with_a_guard_stops_only_what_it_forbids(guarded):
    guarded(tags={"domain": ["infra"]}, priority="critical")
    assert [decision(send(codex, text)) for text in ("terraform fmt", DESTROY)] == [None, "deny"]


def test_a_guard_holds_where_its_restricting_tags_do(guarded, laptop):
    (other := laptop.parent / "blog").mkdir()
    (other / ".openmemo.toml").write_text('project = "blog"\n')
    guarded(tags={"project": ["blog"]})
    guarded("deny path: /gen/**", "Leave gen alone", {"project": ["blog"]})
    guarded("deny command: ls", "List nothing", {"agent": ["teammate"]})
    calls = ["terraform destroy", "touch gen/a", "ls", "cd ../blog && terraform destroy", "touch ../blog/gen/a"]
    assert [decision(send(codex, text)) for text in calls] == [None, None, None, "deny", "deny"]


def test_a_new_guard_and_a_withdrawn_one_count_from_the_next_call(guarded, reviewer):
    assert decision(send(codex)) is None
    rule = guarded()
    assert decision(send(codex)) == "deny"
    reviewer.edit(rule, guards=[])
    assert decision(send(codex)) is None


def test_an_agents_proposal_guards_nothing_until_a_person_approves(live, owner, reviewer):
    held = owner.rule(NEVER, guards=[from_line("deny command: terraform destroy")])
    assert decision(send(codex)) is None
    reviewer.decide(held, "approve")
    assert decision(send(codex)) == "deny"


@pytest.mark.parametrize("outage", ["stop", "hang"])
def test_an_outage_stops_the_call_and_its_record_arrives_later_once_and_masked(guarded, live, reviewer, outage):
    rule = guarded()
    send(codex, "ls")
    getattr(live, outage)()
    assert decision(send(codex, "TF_TOKEN=hunter terraform destroy")) == "deny"
    assert "hunter" not in "".join(path.read_text() for path in files.client_folder().glob("spool/*.json"))
    live.stop(), live.start()
    reviewer.delete(rule)
    send(codex, "ls"), Memory().drain()
    [row] = reviewer.get("violations", rule_id=rule["id"])["results"]
    assert (row["agent"], row["session_id"], row["action"], row["rule_version"]) == ("owner", "s", "deny", 1)
    assert row["detail"] == "TF_TOKEN=•••••• terraform destroy"


def test_a_disk_that_keeps_nothing_still_stops_and_records(guarded, reviewer, laptop, monkeypatch):
    guarded()
    (laptop.parent / "file").touch()
    monkeypatch.setenv("OPENMEMO_HOME", str(laptop.parent / "file/home"))
    assert decision(send(codex)) == "deny"
    assert not Memory().check_command(DESTROY).may_run
    assert outcomes(reviewer) == ["denied", "denied"]


def test_an_exception_is_for_that_call_in_that_session_once(guarded, reviewer, memory, laptop):
    guarded()
    asked = call_tool(memory, "memory_request_exception", {"id": id_in(send(codex)), "reason": "It is half made"})
    assert "still waits" in json.dumps(send(codex))
    reviewer.decide({"review_id": asked["review_url"].rpartition("/")[2]}, "allow")
    others = [send(codex, f"{DESTROY} -lock=false"), send(codex, session_id="t"), send(codex, cwd=str(laptop / "prod"))]
    assert [decision(reply) for reply in others] == ["deny"] * 3
    assert [decision(send(codex, cwd=str(laptop))) for _ in "12"] == [None, "deny"]
    assert outcomes(reviewer)[-2:] == ["allowed", "denied"]


def test_two_hooks_for_one_call_give_one_verdict(guarded, reviewer, memory, laptop):
    def both():
        event = {"hook_event_name": "preToolUse", "cursor_version": "1", "conversation_id": "c", "cwd": str(laptop)}
        event |= {"tool_name": "Shell", "tool_input": {"command": DESTROY}}
        return [json.loads(command("hook", host, stdin=json.dumps(event)).stdout) for host in ("cursor", "claude-code")]

    guarded()
    reviewer.decide(memory.request_exception(id_in(both()), "It is half made"), "allow")
    assert list(map(decision, both())) == [None, None]
    assert outcomes(reviewer) == ["denied", "allowed"]


@pytest.mark.parametrize(
    "broken", ["openmemo.briefing.tool_calls.describe", "openmemo.briefing.briefer.Briefer.finished"]
)
def test_a_fault_in_the_briefing_lets_no_forbidden_call_through(guarded, reviewer, monkeypatch, broken):
    guarded()
    send(codex, "ls")
    monkeypatch.setattr(broken, None)
    assert decision(send(codex)) == "deny"
    Memory().drain()
    assert outcomes(reviewer) == ["denied"]


def test_a_rule_that_the_call_brings_guards_it_when_the_book_cannot_be_fetched(guarded, monkeypatch):
    guarded(tags={"domain": ["infra"]})
    monkeypatch.setattr("memory.api.rules.copy_for", None)
    reply = send(codex)
    assert (decision(reply), "may not hold" in reply["systemMessage"]) == ("deny", True)


def test_a_warning_is_not_on_record_as_having_stopped_a_call(guarded, reviewer):
    guarded("warn command: terraform"), reviewer.rule(tags={"domain": ["infra"]}, priority="critical")
    assert [decision(send(codex)) for _ in "12"] == ["deny", None]
    assert outcomes(reviewer) == ["warned"]


def test_a_request_made_in_an_outage_arrives_and_a_refusal_is_told(guarded, live, reviewer):
    guarded()
    send(codex, "ls")
    live.stop()
    command("request-exception", id_in(send(codex)), "--reason", "It is half made")
    live.start()
    Memory().drain()
    [review] = reviewer.open_reviews()
    reviewer.decide({"review_id": review["id"]}, "reject", note="Ask the platform team.")
    assert "Ask the platform team." in json.dumps(send(codex))


@pytest.mark.parametrize("offline", [True, False])
def test_the_sdk_gives_a_verdict(guarded, offline):
    guarded("ask command: terraform destroy")
    memory = Memory(offline=offline)
    verdicts = [memory.check_command("ls"), memory.check_command(DESTROY), memory.check_command(DESTROY, can_ask=True)]
    assert [(verdict.outcome, verdict.may_run) for verdict in verdicts] == [
        ("clear", True),
        ("denied", False),
        ("asked", False),
    ]
    assert [row["outcome"] for row in memory.violations()] == ["asked", "denied"]


def test_the_sdk_decides_from_its_copy_and_says_when_it_has_none(guarded, live, memory):
    guarded()
    live.stop()
    with pytest.raises(RulesUnknown):
        memory.check_command(DESTROY)
    live.start()
    memory.check_command("ls")
    live.stop()
    assert NEVER in memory.check_command(DESTROY).message


@pytest.mark.parametrize("awaited", [False, True])
def test_a_langchain_agent_is_stopped(guarded, memory, awaited):
    from langchain.agents import create_agent
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage

    from openmemo.adapters.langchain_agents import OpenMemoMiddleware

    class Model(FakeMessagesListChatModel):
        def bind_tools(self, *arguments, **options):
            return self

    def shell(command: str) -> str:
        """Run a command."""
        return f"Ran {command}"

    guarded(), guarded("warn command: pip", "Prefer uv")
    calls = [{"name": "shell", "args": {"command": text}, "id": text} for text in (DESTROY, "pip list")]
    model = Model(responses=[AIMessage("", tool_calls=calls), AIMessage("Done")])
    agent, task = create_agent(model, [shell], middleware=[OpenMemoMiddleware(memory=memory)]), {"messages": ["Go"]}
    stopped, warned = (asyncio.run(agent.ainvoke(task)) if awaited else agent.invoke(task))["messages"][2:4]
    assert (NEVER in stopped.content, "Ran" in stopped.content) == (True, False)
    assert re.match(r"(?s)Ran pip list.*Prefer uv", warned.content)


def test_the_command_sets_and_clears_guards(live, reviewer, monkeypatch):
    monkeypatch.setenv("OPENMEMO_API_KEY", reviewer.secret)
    rule = {"id": command("add", NEVER, "--mandatory", "--guard", "deny command: terraform destroy").stdout.strip()}
    assert reviewer.read(rule)["guards"] == [{"command": "terraform destroy", "action": "deny"}]
    assert "is no guard" in command("edit", rule["id"], "--guard", "terraform", status=2).stderr
    command("edit", rule["id"], "--guard", "")
    assert reviewer.read(rule)["guards"] == []
