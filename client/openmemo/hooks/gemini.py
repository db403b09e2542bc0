"""Gemini CLI escapes a hook's context, and calls it information. So rules go into each model call, beside GEMINI.md."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openmemo import files
from openmemo.briefing.briefer import Briefer, Briefing, Host
from openmemo.briefing.loaded import folders_down_to, read_files
from openmemo.briefing.session import Session
from openmemo.hooks.events import Connect, Event, briefing, reply
from openmemo.hooks.setup import TIMEOUT, HookCommand, Hooks, McpEntry, Setting, Setup, home, setting_in

HOST = Host(name="gemini", has_model_hook=True, can_ask=True)
WITH_MODEL_HOOK = HOST._replace(keeps_turns=True, rebuilds=True)
EVENTS = ("BeforeAgent", "BeforeModel", "BeforeTool", "AfterTool")
OLDEST = (0, 45)  # Before, a hook that edits a model call dropped the tool calls from it.
CONTEXT_END, DISCOVERED = "</session_context>", "--- Newly Discovered Project Context ---"
FILE_START = re.compile(r"^--- Context from: ([^\n]+) ---$", re.M)
RULES_AS_CONTEXT = re.compile(
    r"&lt;rules&gt;\nYour team's rules\.(?:(?!&lt;rules&gt;\n).)*?&lt;/rules&gt;\n"
    r"|\[OpenMemo\] \w+, so this text in [^\n]*\n",
    re.S,
)
MASKED_AFTER = 100_000  # Characters of later tool output. Old output is hidden, and the files that came with it.


def answer(raw: dict[str, Any], connect: Connect) -> dict[str, Any]:
    if (event := Event(raw)).name not in (*EVENTS, "SessionStart"):
        return {}
    with briefing(connect, HOST, event.text("cwd"), event.session) as briefer:
        session = briefer.session
        # Until the model's hook has been heard, rules go as context too. That hook takes them out again.
        briefer.host = WITH_MODEL_HOOK if "main" in session.host else HOST
        if session.is_new:
            session.load(_usual_files(briefer))
        if event.name == "BeforeModel":
            return _before_model(event, briefer)
        if event.name == "BeforeTool":
            told = briefer.tool(*event.tool)
            return reply(event.name, Briefing(warning=told.warning)) | _decision(told)
        if event.name == "AfterTool":
            return reply(event.name, _after_tool(event, briefer))
        session.host["prompted"] = True
        told = briefer.prompt(event.text("prompt")) if event.name == "BeforeAgent" else briefer.start()
        return reply(event.name, told)


def _decision(told: Briefing) -> dict[str, str]:
    if told.question:  # It shows the system message above its own question.
        return {"decision": "ask", "systemMessage": "\n".join(filter(None, [told.warning, told.question]))}
    return {"decision": "deny", "reason": told.denial} if told.denial else {}


def _before_model(event: Event, briefer: Briefer) -> dict[str, Any]:
    session, messages = briefer.session, event.get("llm_request", {}).get("messages", [])
    if not messages:
        return {}
    rest = messages[0]["content"].rpartition(CONTEXT_END)[2]
    loaded = dict(found for said in messages if said["role"] == "user" for found in _files_in(said["content"]))
    # Subagents share the session's name, and compaction has no event. Either shows in how a conversation begins.
    talk = session.host["last"] = files.name_for((rest or "".join(said["content"] for said in messages[1:2]))[:300])
    if session.host.pop("prompted", False) and session.host.get("main") != talk:
        if "main" in session.host:
            briefer.narrow()
        session.host |= {"main": talk, "discovered": {}}
    if talk == session.host.get("main"):
        session.load(loaded := loaded | session.host["discovered"])
    session.save()
    edited = [said | {"content": RULES_AS_CONTEXT.sub("", said["content"])} for said in messages]
    last = max((place for place, said in enumerate(messages) if said != edited[place]), default=0)
    if rules := briefer.model_call(loaded):
        opening, marker, rest = edited[0]["content"].rpartition(CONTEXT_END)
        edited[0]["content"] = f"{opening}{rules}{marker}{rest}"
    if edited == messages:
        return {}
    # The host keeps every message after the last that it gets back.
    return {"hookSpecificOutput": {"hookEventName": event.name, "llm_request": {"messages": edited[: last + 1]}}}


def _files_in(text: str) -> Iterator[tuple[str, str]]:
    _, *parts = FILE_START.split(text)
    for name, rest in zip(parts[::2], parts[1::2], strict=True):
        body, closed, _ = rest.partition(f"\n--- End of Context from: {name} ---")
        if closed:
            yield name, body


def _after_tool(event: Event, briefer: Briefer) -> Briefing:
    session, output = briefer.session, (event.get("tool_response") or {}).get("llmContent")
    if "main" not in session.host:
        return briefer.brief("") if session.behind or session.cautions else Briefing()
    _note_discovered(session, output if isinstance(output, str) else json.dumps(output))
    return Briefing()


def _note_discovered(session: Session, output: str) -> None:
    """A folder's own GEMINI.md comes in a tool's output, which the model's hook is not shown."""
    since = session.host.get("output", 0) + len(output) if session.host["discovered"] else 0
    discovered = session.host["discovered"] if since < MASKED_AFTER else {}
    if session.host["last"] == session.host["main"]:
        discovered |= dict(_files_in(output.partition(DISCOVERED)[2]))
    session.host |= {"discovered": discovered, "output": since}
    session.save()


def _settings_files(folder: Path) -> list[Path]:
    return [folder / ".gemini/settings.json", home("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"]


def _usual_files(briefer: Briefer) -> dict[str, str]:
    _, names = setting_in(_settings_files(briefer.folder), "context", "fileName") or (None, "GEMINI.md")
    folders = folders_down_to(briefer.folder, briefer.project.root)
    paths = (folder / str(name) for folder in folders for name in (names if isinstance(names, list) else [names]))
    return read_files(paths, imports=True)


def _is_too_old() -> bool:
    import shutil
    import subprocess

    if not (program := shutil.which("gemini")):
        return False
    try:
        said = subprocess.run([program, "--version"], input="", capture_output=True, text=True, timeout=20).stdout
    except subprocess.TimeoutExpired:
        return False
    found = re.match(r"(\d+)\.(\d+)", said)
    return found is not None and (int(found[1]), int(found[2])) < OLDEST


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    hook = {"name": "openmemo", "type": "command", "command": command(), "timeout": TIMEOUT * 1000}
    hooks = {event: [] if event == "BeforeModel" and _is_too_old() else [hook] for event in EVENTS}
    path = _settings_files(project)[0] if project else _settings_files(Path())[1]
    return [Hooks(path, hooks), McpEntry(path, "mcpServers")]


def _obstacles(folder: Path) -> Iterator[str]:
    if (found := setting_in(_settings_files(folder), "hooksConfig", "enabled")) and not found[1]:
        yield f"{found[0]} sets hooksConfig.enabled to false."
    if (found := setting_in(_settings_files(folder), "hooksConfig", "disabled")) and "openmemo" in found[1]:
        yield f"{found[0]} lists openmemo under hooksConfig.disabled."


SETUP = Setup(
    "Gemini CLI",
    ["gemini"],
    _settings,
    "Start a new Gemini CLI session. It gets its rules on every turn.",
    "BeforeAgent",
    _obstacles,
    only_at_the_top=True,
)
