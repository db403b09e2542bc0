import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Briefer, Briefing, Host
from openmemo.briefing.loaded import read_files
from openmemo.briefing.session import Session
from openmemo.hooks.events import Connect, Event, briefing, news_in, reply, strings_in, with_warning
from openmemo.hooks.setup import TIMEOUT, HookCommand, Hooks, McpEntry, Setting, Setup, home, setting_in

HOST = Host(keeps_turns=True, hears_tools=True, name="copilot", can_ask=True)
EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PreCompact")
NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
FOR_EVERY_FILE = re.compile(r"---\s*\n(?:(?!---|excludeAgent).*\n)*?applyTo: *[\"']?\*\*[\"']?\s*\n(?!excludeAgent)")
SYSTEM = b'"system.message"'
LOSSES = (b'"session.snapshot_rewind"', b'"session.context_cleared"', b'"session.truncation"')


def answer(raw: dict[str, Any], connect: Connect) -> dict[str, Any]:
    event = Event(raw)
    # Some events come without their name.
    fields = {"toolName": "PreToolUse", "prompt": "UserPromptSubmit", "agentName": "SubagentStart"}
    name = event.name or next((name for field, name in fields.items() if field in event), "")
    if name not in EVENTS:
        return {}
    own, parent = event.text("agent_id", "session_id"), event.text("parent_agent_id")
    with briefing(connect, HOST, event.text("cwd"), own, parent) as briefer:
        _see_files(event, briefer, parent)
        return _reply(name, _brief(name, event, briefer))


def _brief(name: str, event: Event, briefer: Briefer) -> Briefing:
    if name == "PreToolUse":
        return briefer.tool(*event.tool)
    if name == "UserPromptSubmit":
        return briefer.prompt(event.text("prompt"))
    if name == "PreCompact":
        return briefer.lose_prompt()
    # Not `start` for a new session: the first prompt's hook may have run already.
    return briefer.start() if event.text("source") == "resume" else briefer.brief("")


def _see_files(event: Event, briefer: Briefer, parent: str) -> None:
    """Count on the usual files at first. From the first model call on, the session's log shows its real prompt."""
    session = briefer.session
    if parent:  # Other kinds of subagent may go without instruction files.
        if session.is_new and event.text("agent_type") == "general-purpose":
            session.load(Session(parent).loaded)
        return
    if session.is_new or event.text("source") == "resume":
        session.load(_usual_files(briefer))
    log = _folder() / "session-state" / Path(event.text("session_id")).name / "events.jsonl"
    lines = news_in(str(log), session, SYSTEM, *LOSSES)
    if lines is None or any(word in line[:100] for line in lines for word in LOSSES):
        session.forget()
    prompts = [line for line in lines or () if SYSTEM in line[:100] and b'"agentId"' not in line]
    if prompts and event.text("source") != "resume":  # Those are of its last run.
        session.load({"your instruction files": max(strings_in(prompts[-1]), key=len)})


def _usual_files(briefer: Briefer) -> dict[str, str]:
    folders = dict.fromkeys([briefer.project.root, briefer.folder])
    scoped = read_files(sorted((briefer.project.root / ".github/instructions").glob("**/*.instructions.md")))
    always = {name: text for name, text in scoped.items() if FOR_EVERY_FILE.match(text)}
    return read_files((folder / name for folder in folders for name in NAMES), imports=True) | always


def _reply(name: str, briefing: Briefing) -> dict[str, Any]:
    context = with_warning(briefing)
    if name == "PreToolUse":
        return reply(name, briefing._replace(context=context, warning=""))
    return {"additionalContext": context} if context else {}


def _folder() -> Path:
    return home("COPILOT_HOME", "~/.copilot")


def hooks_file(command: HookCommand, project: Path | None, name: str) -> Hooks:
    hook = {"type": "command", "command": command(), "timeout": TIMEOUT}
    folder = project / ".github" if project else _folder()
    return Hooks(folder / "hooks" / name, {event: [hook] for event in EVENTS}, grouped=False)


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    servers = project / ".github/mcp.json" if project else _folder() / "mcp-config.json"
    entry = McpEntry(servers, "mcpServers", {"type": "stdio", "tools": ["*"]})
    return [hooks_file(command, project, "openmemo.json"), entry]


def _obstacles(folder: Path) -> Iterator[str]:
    if (found := setting_in([_folder() / "settings.json", _folder() / "config.json"], "disableAllHooks")) and found[1]:
        yield f"{found[0]} sets disableAllHooks."


SETUP = Setup(
    "Copilot CLI",
    ["copilot"],
    _settings,
    "Start a new Copilot session. It gets its rules on every turn.",
    obstacles=_obstacles,
)
