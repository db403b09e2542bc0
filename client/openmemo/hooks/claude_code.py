import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Briefer, Briefing, Host
from openmemo.briefing.loaded import read_files
from openmemo.briefing.session import Session, path_of
from openmemo.hooks import claude_files, parts
from openmemo.hooks.claude_files import COMPACTED, RESTORED, REWOUND
from openmemo.hooks.events import Connect, Event, locked, news_in
from openmemo.hooks.events import reply as reply
from openmemo.hooks.setup import TIMEOUT, HookCommand, Hooks, McpEntry, Setting, Setup, setting_in
from openmemo.rulebook import Rule

# Longer context is replaced by a preview, and a longer denial loses its middle.
HOST = Host(cap=10_000, keeps_turns=True, hears_tools=True, name="claude-code", denial_cap=45_000)
VALUES = 12
UNATTENDED = ("dontAsk", "bypassPermissions")  # In these modes nobody is taken to be there to answer.
EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse")
LOADING_TOOLS = ("Read", "Write", "Edit")


def answer(event: dict[str, Any], connect: Connect) -> dict[str, Any]:
    return _answer(Event({"openmemo_part": (1, 1)} | event), connect)


def _answer(event: Event, connect: Connect) -> dict[str, Any]:
    if event.name == "InstructionsLoaded":
        claude_files.report(path_of(event.session), event.text("file_path"))
    if event.name not in (*EVENTS, "UserPromptExpansion"):
        return {}

    def briefer() -> Briefer:
        host = HOST._replace(values=event["openmemo_part"][1], can_ask=event.text("permission_mode") not in UNATTENDED)
        return Briefer(connect, host, event.text("cwd"), event.session, parent=event.text("session_id"))

    def make() -> parts.Made:
        warning = _brief(event, made := briefer()).warning
        return [(part.text, [rule.id for rule in part.rules]) for part in made.parts], warning

    with locked(event.session):
        if event.name != "PreToolUse":
            return reply(event.name, Briefing(*parts.take_part(event.session, event, make)))
        parts.settle(event.session)
        return reply(event.name, _before_tool(event, briefer()))


def _brief(event: Event, briefer: Briefer) -> Briefing:
    session, top = briefer.session, _top(briefer)
    if event.name == "SubagentStart":
        if event.text("agent_type") == "general-purpose":  # Other kinds may go without instruction files.
            parent = Session(event.text("session_id"))
            session.load({name: parent.loaded[name] for name in parent.loaded.keys() & claude_files.at_start(top)})
        return briefer.start()
    if event.name == "SessionStart":
        source, expected = event.text("source"), claude_files.at_start(top)
        if source == "compact":  # No prompt may follow, at which to wait for the host's word.
            expected = {name: expected[name] for name in expected.keys() & claude_files.reported(session)}
            claude_files.forget_reports(session)
            news_in(event.text("transcript_path"), session)  # What it says so far has left the prompt.
        session.load({})
        claude_files.expect(session, expected)
        # A resumed session still has what it was given, but the host has read its files anew.
        return briefer.brief("") if source == "resume" and not session.is_new else briefer.start()
    news = news_in(event.text("transcript_path"), session, COMPACTED, RESTORED, REWOUND)
    if news is None or any(REWOUND in line for line in news):
        session.forget(keep_start=True)
        claude_files.forget_reports(session)
        session.load({name: session.loaded[name] for name in session.loaded.keys() & claude_files.at_start(top)})
    elif compactions := [number for number, line in enumerate(news) if COMPACTED in line]:
        claude_files.report_restored(session, news[compactions[-1] :])
    return _on_prompt(event, briefer)


def _on_prompt(event: Event, briefer: Briefer) -> Briefing:
    prompt = event.text("prompt")

    def loads(rules: list[Rule]) -> None:
        """A file that is mentioned is read, with no event for a tool."""
        _expect_with(re.findall(r"@([^\s#]+)", prompt)[:20], "Read", rules, briefer)
        claude_files.confirm(briefer.session, wait=True)

    claude_files.confirm(briefer.session, wait=True)
    command = event.text("command_name") or (re.findall(r"^\s*/(\S+)", prompt) or [""])[0]
    return briefer.prompt("\n".join([prompt, *claude_files.bodies_of(command, briefer.folder)]), loads)


def _before_tool(event: Event, briefer: Briefer) -> Briefing:
    tool, arguments = event.tool
    given = arguments if isinstance(arguments, dict) else {}
    claude_files.confirm(briefer.session, wait=False)
    if tool == "Skill":
        arguments = [arguments, *claude_files.bodies_of(str(given.get("skill")), briefer.folder)]
    paths = [str(given.get("file_path"))] if tool in LOADING_TOOLS else []
    return briefer.tool(tool, arguments, lambda rules: _expect_with(paths, tool, rules, briefer))


def _expect_with(paths: list[str], tool: str, rules: list[Rule], briefer: Briefer) -> None:
    """Count on the instruction files that the host loads when a tool touches these paths."""
    touched = [briefer.folder / path for path in paths if tool == "Write" or os.path.isfile(briefer.folder / path)]  # noqa: PTH113
    sources = {rule.layout.file for rule in rules if rule.layout and touched and rule.paths}
    scoped = read_files(briefer.project.root / name for name in sources if ".claude/rules/" in name)
    claude_files.expect(briefer.session, claude_files.beside(touched, _top(briefer), reading=tool == "Read") | scoped)


def _top(briefer: Briefer) -> Path:
    """Where the session began. The host loads the files from there up at the start, and those below on demand."""
    return Path(os.environ.get("CLAUDE_PROJECT_DIR") or briefer.folder)


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    def hook(*arguments: str) -> dict[str, Any]:
        return {"type": "command", "command": command(*arguments), "timeout": TIMEOUT}

    scope = ["--scope", "project"] if project else []
    several = [hook(*scope, "--part", f"{number}/{VALUES}") for number in range(1, VALUES + 1)]
    hooks = dict.fromkeys(EVENTS, several) | {"PreToolUse": [hook()], "InstructionsLoaded": [hook()]}
    folder = project / ".claude" if project else claude_files.user_folder()
    servers = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json"
    entry = McpEntry(project / ".mcp.json" if project else servers, "mcpServers", {"type": "stdio"})
    return [Hooks(folder / "settings.json", hooks), entry]


def _obstacles(folder: Path) -> Iterator[str]:
    own = [folder / ".claude/settings.local.json", folder / ".claude/settings.json"]
    if (found := setting_in([*own, claude_files.user_folder() / "settings.json"], "disableAllHooks")) and found[1]:
        yield f"{found[0]} sets disableAllHooks."


SETUP = Setup(
    "Claude Code",
    ["claude"],
    _settings,
    "Start a new Claude Code session. It gets its rules on every turn.",
    obstacles=_obstacles,
    only_at_the_top=True,
)
