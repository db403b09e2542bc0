"""Every host that can be connected."""

from importlib import import_module

from openmemo import hooks
from openmemo.hooks.setup import McpEntry, Setting, Setup, settings_folder
from openmemo.hosts.configured import Configured
from openmemo.hosts.plans import only_for_user
from openmemo.hosts.plugins import HERMES, OPENCLAW, PluginHost


def _claude_desktop(command: object, project: object) -> list[Setting]:
    only_for_user(project, "Claude Desktop")
    return [McpEntry(settings_folder() / "Claude/claude_desktop_config.json", "mcpServers")]


ON_DEMAND = "Its agent gets rules when it asks for them, which nothing guarantees."
CLAUDE_DESKTOP = Setup("Claude Desktop", [], _claude_desktop, f"Restart Claude Desktop. {ON_DEMAND}")
CATALOG: dict[str, Configured | PluginHost] = {
    **{name: Configured(name, import_module(path).SETUP) for name, path in hooks.MODULES.items() if name != "json"},
    "claude-desktop": Configured("claude-desktop", CLAUDE_DESKTOP),
    "hermes": HERMES,
    "openclaw": OPENCLAW,
}
ONLY_FOR_USERS = ("claude-desktop", "hermes", "openclaw")
