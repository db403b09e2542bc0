import os
import re
import shlex
from pathlib import Path
from typing import Any

from openmemo.hooks.claude_code import EVENTS
from openmemo.hosts.plans import Change, Launch, Plan, with_mcp_entry

OURS = re.compile(r"openmemo(\.exe)?['\"]? hook claude-code")
TIMEOUT = 20  # Seconds. The hook gives up on the server long before.


def plan(launch: Launch, project: Path | None) -> Plan:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = project / ".claude" if project else Path(moved or "~/.claude").expanduser()
    servers = project / ".mcp.json" if project else Path(moved or "~").expanduser() / ".claude.json"
    program, *arguments = launch.command("hook", "claude-code")
    # A POSIX shell runs it, on Windows too.
    hook = {"type": "command", "command": shlex.join([Path(program).as_posix(), *arguments]), "timeout": TIMEOUT}
    settings = Change.of(folder / "settings.json")
    for event in EVENTS:
        settings.edit(["hooks", event], lambda groups: with_hook(groups, hook), list)
    entry = with_mcp_entry(servers, "mcpServers", launch.command("mcp"), type="stdio")
    return Plan([settings, entry], "Start a new Claude Code session. It gets its rules on every turn.")


def with_hook(groups: list[Any], hook: dict[str, Any]) -> list[Any]:
    if {"hooks": [hook]} in groups:
        return groups
    kept = []
    for group in groups:
        hooks = group.get("hooks") if isinstance(group, dict) else None
        if not (isinstance(hooks, list) and any(map(is_ours, hooks))):
            kept.append(group)
        elif others := [other for other in hooks if not is_ours(other)]:
            kept.append(group | {"hooks": others})
    return [*kept, {"hooks": [hook]}]


def is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(OURS.search(str(hook.get("command"))))
