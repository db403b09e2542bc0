"""An import path of release 0.1.0."""

from openmemo.hooks.setup import settings_folder as settings_folder
from openmemo.hosts.catalog import CATALOG, ON_DEMAND
from openmemo.hosts.plans import Change, Plan

claude_desktop, cursor, vscode, gemini = (
    CATALOG[name].plan for name in ("claude-desktop", "cursor", "vscode", "gemini")
)


def on_demand(change: Change, host: str) -> Plan:
    return Plan([change], f"Restart {host}. {ON_DEMAND}")
