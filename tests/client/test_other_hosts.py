"""Each host's events and answers, in the shapes that the real one uses. `bench.hosts` runs the real ones."""

import json
import os
import shutil
import subprocess

import pytest

from bench.server import OPENMEMO
from openmemo import Memory
from openmemo.hooks import codex, copilot, cursor, gemini, opencode, vscode
from openmemo.instructions import collect
from tests.cast import R, at_once
from tests.live import command

CENTS, BY_PATH = "Prices are `Vec<cents>`", "Round each line"
APPLY = {"tool_name": "Bash", "tool_input": {"command": "terraform apply"}}
PAY = {"tool_name": "Read", "tool_input": {"path": "billing/pay.py"}}


@pytest.fixture(autouse=True)
def book(live, reviewer):
    rules = [reviewer.rule(CENTS, {}), reviewer.rule(priority="critical")]
    return [*rules, reviewer.rule(BY_PATH, {}, paths=["billing/**"])]


def sender(module, folder):
    return lambda name, **event: module.answer(
        {"hook_event_name": name, "session_id": "s", "cwd": str(folder)} | event, Memory
    )


@pytest.mark.parametrize("module", [codex, copilot, vscode])
def test_rules_come_at_the_start_and_with_a_tool_call_once(module, laptop):
    send = sender(module, laptop)
    assert CENTS in str(send("SessionStart"))
    assert send("UserPromptSubmit", prompt="yes") == {}
    assert BY_PATH in send("PreToolUse", **PAY)["hookSpecificOutput"]["additionalContext"]
    denied = send("PreToolUse", **APPLY)["hookSpecificOutput"]
    assert (denied["permissionDecision"], R in denied["permissionDecisionReason"]) == ("deny", True)
    assert [send("PreToolUse", **call) for call in (PAY, APPLY)] == [{}, {}]
    assert CENTS in str(send("SubagentStart", agent_id="helper"))


def test_copilots_start_and_prompt_hooks_may_run_together(laptop):
    send = sender(copilot, laptop)
    replies = at_once(lambda: send("SessionStart"), lambda: send("UserPromptSubmit", prompt="Deploy it"))
    said = "".join(reply.get("additionalContext", "") for reply in replies)
    assert [said.count(CENTS), said.count(R)] == [1, 1]


def test_copilot_gets_the_rules_of_its_work_with_the_first_event_after_a_compaction(laptop):
    send = sender(copilot, laptop)
    send("UserPromptSubmit", prompt="Look at billing/pay.py")
    assert send("PreCompact") == {}
    said = send("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})["hookSpecificOutput"]["additionalContext"]
    assert [CENTS in said, BY_PATH in said] == [True, True]


def test_copilot_is_sent_what_its_log_shows_that_it_did_not_load(laptop):
    (laptop / "AGENTS.md").write_text(CENTS)
    send = sender(copilot, laptop)
    assert CENTS not in str(send("UserPromptSubmit", prompt="hello"))
    (log := laptop.parent / ".copilot/session-state/s/events.jsonl").parent.mkdir(parents=True)
    log.write_text(
        json.dumps({"type": "system.message", "data": {"content": "You are Copilot, and nothing more."}}) + "\n"
    )
    assert CENTS in str(send("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}))


def test_a_resumed_copilot_is_sent_what_its_file_no_longer_says(laptop):
    (laptop / "AGENTS.md").write_text(CENTS)
    send = sender(copilot, laptop)
    send("SessionStart")
    (log := laptop.parent / ".copilot/session-state/s/events.jsonl").parent.mkdir(parents=True)
    log.write_text(json.dumps({"type": "system.message", "data": {"content": f"You are Copilot.\n{CENTS}"}}) + "\n")
    (laptop / "AGENTS.md").unlink()
    assert CENTS in str(send("SessionStart", source="resume"))


def test_copilot_gets_its_rules_from_a_projects_settings_for_claude_code_and_works_without_openmemo(laptop):
    command("connect", "claude-code", "--scope", "project")
    hooks = json.loads((laptop / ".claude/settings.json").read_text())["hooks"]

    def run(name, path, **event):
        event = json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(laptop), "timestamp": "now"} | event)
        options = {"input": event, "text": True, "env": os.environ | {"COPILOT_CLI": "1", "PATH": path}}
        return [subprocess.check_output(hook["command"], shell=True, **options) for hook in hooks[name][0]["hooks"][:2]]

    first, second = map(json.loads, run("UserPromptSubmit", os.path.dirname(OPENMEMO), prompt="hello"))  # noqa: PTH120
    assert (CENTS in first["additionalContext"], second) == (True, {})
    [missing] = run("PreToolUse", "/nowhere", **APPLY)
    assert list(json.loads(missing)) == ["systemMessage"]


def opening(*files):
    named = (f"--- Context from: {name} ---\n{text}\n--- End of Context from: {name} ---\n" for name, text in files)
    return f"<session_context>\n{''.join(named)}</session_context>"


def model_call(send, *contents):
    messages = [{"role": "user", "content": content} for content in contents]
    reply = send("BeforeModel", llm_request={"messages": messages})
    edited = reply["hookSpecificOutput"]["llm_request"]["messages"] if reply else []
    return "\n".join(said["content"] for said in [*edited, *messages[len(edited) :]])


def test_gemini_gets_its_rules_as_context_on_every_turn_until_the_models_hook_is_heard(laptop):
    send = sender(gemini, laptop)
    for prompt in ("hello", "yes"):
        assert CENTS in send("BeforeAgent", prompt=prompt)["hookSpecificOutput"]["additionalContext"]
    assert send("BeforeTool", **PAY) == {}
    assert BY_PATH in send("AfterTool", **PAY)["hookSpecificOutput"]["additionalContext"]
    denied = send("BeforeTool", **APPLY)
    assert (denied["decision"], R in denied["reason"]) == ("deny", True)


def test_gemini_has_the_current_rules_once_and_unescaped_in_every_model_call(laptop, book, reviewer):
    send = sender(gemini, laptop)
    context = send("BeforeAgent", prompt="hello")["hookSpecificOutput"]["additionalContext"]
    first = f"{opening()}hello<hook_context>{context.replace('<', '&lt;').replace('>', '&gt;')}</hook_context>"
    assert (model_call(send, first).count("Prices are"), CENTS in model_call(send, first)) == (1, True)
    assert send("BeforeTool", **PAY) == {}
    for conversation in ([first, "Done."], [opening(), "<state_snapshot>"], ["A subagent's task"]):
        assert [model_call(send, *conversation).count(rule) for rule in (CENTS, BY_PATH)] == [1, 1]
    reviewer.delete(book[0])
    assert "Withdrawn" in str(send("BeforeAgent", prompt="yes"))
    assert "Prices are" not in model_call(send, first)


def test_gemini_is_not_sent_what_its_own_files_say(laptop):
    send, first = sender(gemini, laptop), opening(("GEMINI.md", CENTS)) + "hello"
    send("BeforeAgent", prompt="hello")
    assert model_call(send, first) == first
    send("BeforeTool", **PAY)
    send(
        "AfterTool",
        **PAY,
        tool_response={
            "llmContent": f"{gemini.DISCOVERED}\n{opening(('a/GEMINI.md', BY_PATH))}".replace("<session_context>\n", "")
        },
    )
    assert model_call(send, first) == first
    assert BY_PATH in model_call(send, "A subagent's task")
    send("AfterTool", **PAY, tool_response={"llmContent": "x" * gemini.MASKED_AFTER})
    assert BY_PATH in model_call(send, first)


def test_geminis_start_context_in_front_of_a_prompt_triggers_nothing(laptop, reviewer):
    reviewer.rule("Say when you deploy", {})
    send = sender(gemini, laptop)
    context = send("SessionStart")["hookSpecificOutput"]["additionalContext"].replace("<", "&lt;").replace(">", "&gt;")
    assert R not in str(send("BeforeAgent", prompt=f"<hook_context>{context}</hook_context>\n\nhello"))


def test_cursor_gets_context_at_the_start_and_after_a_tool_and_is_denied_before(laptop):
    def send(name, **event):
        place = {"conversation_id": "c", "workspace_roots": [str(laptop)]}
        return cursor.answer({"hook_event_name": name} | place | event, Memory)

    assert CENTS in send("sessionStart")["additional_context"]
    denied = send("preToolUse", **APPLY)
    assert (denied["permission"], R in denied["agent_message"]) == ("deny", True)
    assert send("beforeSubmitPrompt", prompt="See this", attachments=[{"file_path": "billing/pay.py"}]) == {
        "continue": True
    }
    assert BY_PATH in send("postToolUse", **APPLY)["additional_context"]
    assert send("postToolUse", **APPLY) == {}


@pytest.mark.parametrize(
    ("module", "events", "scope"),
    [
        (cursor, cursor.EVENTS, "globs: billing/**"),
        (vscode, ["SessionStart", "UserPromptSubmit"], 'applyTo: "billing/**"'),
    ],
)
def test_an_editors_own_rule_files_stay_current_and_out_of_git(module, events, scope, laptop, book, reviewer):
    def texts():
        return sorted((path.read_text() for path in (laptop / module.FILES.folder).glob("rules*")), key=len)

    subprocess.run(["git", "init", "-q"], check=True)
    reviewer.rule("Only for the owner", {"agent": ["owner"]})
    reviewer.rule("Only for the blog", {"project": ["blog"]})
    send = sender(module, laptop)
    send(events[0])
    scoped, always = texts()
    assert [scope in scoped, BY_PATH in scoped, CENTS in always, R in always, "Only" in always] == [1, 1, 1, 1, 0]
    assert subprocess.check_output(["git", "status", "-s"], text=True) == "?? .openmemo.toml\n"
    assert collect([laptop]).files == {}
    assert CENTS not in str(send(events[0], session_id="next"))
    reviewer.delete(book[2])
    send(events[1], prompt="hello")
    assert texts() == [always]
    command("disconnect", module.HOST.name)
    assert sorted(path.name for path in laptop.iterdir()) == [".git", ".openmemo.toml"]


@pytest.mark.parametrize("target", ["../..", "../../.."])
def test_rule_files_are_not_written_through_a_link(laptop, target):
    (laptop / ".cursor/rules").mkdir(parents=True)
    (laptop / ".cursor/rules/openmemo").symlink_to(target)
    assert CENTS in str(sender(cursor, laptop)("sessionStart"))
    assert not (laptop / ".cursor/rules/openmemo/.gitignore").exists()


def test_each_of_cursors_workspace_roots_gets_its_rule_files(laptop):
    (blog := laptop.parent / "blog").mkdir()
    (blog / ".openmemo.toml").write_text('project = "blog"')
    event = {"hook_event_name": "sessionStart", "workspace_roots": list(map(str, [laptop.parent, laptop, blog]))}
    cursor.answer(event, Memory)
    assert [(root / ".cursor").exists() for root in (laptop.parent, laptop, blog)] == [False, True, True]


def test_a_rebuilt_prompt_says_what_its_files_get_wrong_even_after_a_call_without_them(laptop, book, reviewer):
    send = sender(opencode, laptop)
    reviewer.delete(book[0])
    send("model", system="Summarise the conversation.")
    send("compacted"), send("prompt", prompt="Go on")
    assert "no longer binds you" in send("model", system=CENTS)["context"]


def test_cursor_hears_of_an_outage_after_each_prompt(live, laptop):
    send = sender(cursor, laptop)
    live.stop()
    for _ in range(2):
        send("beforeSubmitPrompt", prompt="hello")
        assert "they are unknown" in send("postToolUse", **PAY)["additional_context"]


def test_claude_codes_hook_answers_in_the_form_of_whoever_runs_it(laptop):
    def run(**event):
        return json.loads(command("hook", "claude-code", stdin=json.dumps({"cwd": str(laptop)} | event)).stdout)

    assert CENTS in run(hook_event_name="sessionStart", conversation_id="c", cursor_version="3")["additional_context"]
    assert CENTS in run(hookEventName="SessionStart", sessionId="v")["hookSpecificOutput"]["additionalContext"]


OPENCODE = """
const hooks = await (await import(process.argv[1])).OpenMemo({ directory: process.cwd() });
const session = { sessionID: "s" }, system = ["Be brief."], parts = [{ id: "prt_1", text: "See billing/pay.py" }];
await hooks["chat.message"](session, { message: { id: "m" }, parts });
await hooks["experimental.chat.system.transform"](session, { system });
const call = () => hooks["tool.execute.before"]({ tool: "bash", ...session }, { args: { command: "terraform apply" } });
console.log(JSON.stringify([system, await call().catch((error) => error.message), await call()]));
"""


def test_the_opencode_plugin_adds_to_the_system_prompt_and_stops_a_call_once(laptop):
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This needs Node.js on PATH.")
    command("connect", "opencode")
    plugin = shutil.copy(laptop.parent / ".config/opencode/plugins/openmemo.js", laptop / "plugin.mjs")
    [_, rules], denial, again = json.loads(
        subprocess.check_output(["node", "--input-type=module", "-e", OPENCODE, plugin])
    )
    assert [CENTS in rules, BY_PATH in rules, R in rules, R in denial, again] == [True, True, False, True, None]
