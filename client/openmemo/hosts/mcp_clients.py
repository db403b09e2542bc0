"""Hosts that get only the MCP entry."""

import os
import sys
from pathlib import Path

from openmemo.hosts.plans import Change, Launch, Plan, only_for_user, with_mcp_entry


def settings_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or "~/AppData/Roaming").expanduser()
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()


def on_demand(change: Change, host: str) -> Plan:
    return Plan([change], f"Restart {host}. Its agent gets rules when it asks for them, which nothing guarantees.")


def claude_desktop(launch: Launch, project: Path | None) -> Plan:
    only_for_user(project, "Claude Desktop")
    path = settings_folder() / "Claude/claude_desktop_config.json"
    return on_demand(with_mcp_entry(path, "mcpServers", launch.command("mcp")), "Claude Desktop")


def cursor(launch: Launch, project: Path | None) -> Plan:
    command = launch.command("mcp", "--folder", "${workspaceFolder}")  # It starts servers in the home folder.
    return on_demand(with_mcp_entry((project or Path.home()) / ".cursor/mcp.json", "mcpServers", command), "Cursor")


def vscode(launch: Launch, project: Path | None) -> Plan:
    path = project / ".vscode/mcp.json" if project else settings_folder() / "Code/User/mcp.json"
    return on_demand(with_mcp_entry(path, "servers", launch.command("mcp"), type="stdio"), "VS Code")


def gemini(launch: Launch, project: Path | None) -> Plan:
    path = (project or Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())) / ".gemini/settings.json"
    return on_demand(with_mcp_entry(path, "mcpServers", launch.command("mcp")), "Gemini CLI")
