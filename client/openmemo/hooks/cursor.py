from contextlib import suppress
from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Briefer, Briefing, Host
from openmemo.errors import NotConfigured
from openmemo.hooks.events import Connect, Event, briefing, with_warning
from openmemo.hooks.native_files import NativeFiles
from openmemo.hooks.setup import TIMEOUT, HookCommand, Hooks, McpEntry, Setting, Setup
from openmemo.project import root_of

HOST = Host(keeps_turns=True, name="cursor")
EVENTS = ("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "preCompact")
FILES = NativeFiles(
    ".cursor/rules/openmemo",
    ".mdc",
    lambda globs: [f"globs: {','.join(globs)}", "alwaysApply: false"] if globs else ["alwaysApply: true"],
    ("AGENTS.md",),
)


def answer(raw: dict[str, Any], connect: Connect) -> dict[str, Any]:
    if (event := Event(raw)).name not in EVENTS:
        return {}
    roots = [Path(root) for root in event.get("workspace_roots") or ()]
    folder = event.text("cwd") or str(next(filter(root_of, roots), next(iter(roots), "")))
    begins_turn = event.name in ("sessionStart", "beforeSubmitPrompt")
    with briefing(connect, HOST, folder, event.text("conversation_id", "session_id")) as briefer:
        if begins_turn:
            briefer.session.load(FILES.loaded(briefer.project.root))
        told = _brief(event, briefer)
        if begins_turn:
            for root in roots or [briefer.folder]:
                with suppress(NotConfigured):
                    FILES.refresh(connect, briefer.place.project_at(root))
    if told.denial:
        return {"permission": "deny", "agent_message": told.denial, "user_message": told.denial}
    if event.name == "beforeSubmitPrompt":
        return {"continue": True}
    context = with_warning(told)
    return {"additional_context": context} if context and event.name != "preToolUse" else {}


def _brief(event: Event, briefer: Briefer) -> Briefing:
    if event.name == "sessionStart":
        return briefer.start()
    if event.name == "beforeSubmitPrompt":
        attached = [str(item.get("file_path", "")) for item in event.get("attachments") or ()]
        return briefer.overhear("\n".join([event.text("prompt"), *attached]))
    if event.name == "preToolUse":
        return briefer.tool(*event.tool)
    if event.name == "preCompact":
        return briefer.lose_prompt()
    session = briefer.session
    return briefer.brief("") if session.behind or session.untold or session.cautions else Briefing()


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    folder, hook = (project or Path.home()) / ".cursor", {"command": command(), "timeout": TIMEOUT}
    # It starts servers in the home folder.
    entry = McpEntry(folder / "mcp.json", "mcpServers", arguments=["--folder", "${workspaceFolder}"])
    return [Hooks(folder / "hooks.json", {event: [hook] for event in EVENTS}, grouped=False), entry]


SETUP = Setup(
    "Cursor",
    ["cursor", "cursor-agent"],
    _settings,
    f"Restart Cursor. Its hooks keep each project's rules in {FILES.folder}, which git ignores.",
    "sessionStart",
    written=FILES.written,
)
