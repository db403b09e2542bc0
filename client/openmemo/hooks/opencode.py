"""The events of the plugin in `plugins/opencode`. Rules go into the system prompt of each model call."""

from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Briefing, Host
from openmemo.briefing.loaded import folders_down_to, read_files
from openmemo.hooks.events import Connect, Event, briefing
from openmemo.hooks.setup import HookCommand, McpEntry, Plugin, Setting, Setup, home

HOST = Host(keeps_turns=True, name="opencode", has_model_hook=True, rebuilds=True)


def answer(raw: dict[str, Any], connect: Connect) -> dict[str, Any]:
    event = Event(raw)
    with briefing(connect, HOST, event.text("cwd"), event.session, event.text("parent_id")) as briefer:
        session = briefer.session
        if session.is_new:
            session.load(read_files(at / "AGENTS.md" for at in folders_down_to(briefer.folder, briefer.project.root)))
        if event.name == "tool":
            return briefer.tool(*event.tool)._asdict()
        if event.name == "prompt":
            return briefer.prompt(event.text("prompt"))._asdict()
        if event.name == "compacted":
            briefer.narrow()
            return {}
        warning = briefer.start().warning if session.is_new else ""
        session.load(loaded := {"your instruction files": event.text("system")})
        session.save()
        return Briefing(briefer.model_call(loaded), warning)._asdict()


def _settings(command: HookCommand, project: Path | None) -> list[Setting]:
    folder = project / ".opencode" if project else home("XDG_CONFIG_HOME", "~/.config") / "opencode"
    settings = (project or folder) / "opencode.jsonc"
    entry = McpEntry(settings if settings.exists() else settings.with_suffix(".json"), "mcp", {"type": "local"})
    return [Plugin(folder / "plugins/openmemo.js", "opencode/openmemo.js"), entry]


SETUP = Setup("OpenCode", ["opencode"], _settings, "Restart OpenCode. It gets its rules on every turn.", "model")
