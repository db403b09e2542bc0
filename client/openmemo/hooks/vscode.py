import json
from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Host
from openmemo.hooks import copilot
from openmemo.hooks.events import Connect, Event, briefing, reply
from openmemo.hooks.native_files import NativeFiles
from openmemo.hooks.setup import HookCommand, McpEntry, Setting, Setup, settings_folder

HOST = Host(keeps_turns=True, hears_tools=True, name="vscode", can_ask=True)
FILES = NativeFiles(
    ".github/instructions/openmemo",
    ".instructions.md",
    lambda globs: [f"applyTo: {json.dumps(','.join(globs) or '**', ensure_ascii=False)}"],
    ("AGENTS.md", ".github/copilot-instructions.md"),
)


def answer(raw: dict[str, Any], connect: Connect) -> dict[str, Any]:
    if (event := Event(raw)).name not in copilot.EVENTS:
        return {}
    with briefing(connect, HOST, event.text("cwd"), event.session, event.text("session_id")) as briefer:
        if event.name == "PreToolUse":
            return reply(event.name, briefer.tool(*event.tool))
        if event.name == "PreCompact":
            return reply(event.name, briefer.lose_prompt())
        if event.name == "SubagentStart":
            return reply(event.name, briefer.start())
        briefer.session.load(FILES.loaded(briefer.project.root))
        told = briefer.overhear(event.text("prompt")) if "prompt" in event else briefer.brief("")
        FILES.refresh(connect, briefer.project)
        return reply(event.name, told)


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    servers = project / ".vscode/mcp.json" if project else settings_folder() / "Code/User/mcp.json"
    return [
        copilot.hooks_file(command, project, "openmemo-vscode.json"),
        McpEntry(servers, "servers", {"type": "stdio"}),
    ]


SETUP = Setup(
    "VS Code",
    ["code"],
    _settings,
    f"Restart VS Code. Its hooks keep each project's rules in {FILES.folder}, which git ignores.",
    written=FILES.written,
)
