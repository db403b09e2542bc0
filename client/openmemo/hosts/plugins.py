"""Hosts that take a plugin. It runs this client as a command, so the host's own environment needs nothing."""

import json
import os
from pathlib import Path

from openmemo import files
from openmemo.hosts.plans import Change, Launch, Plan, only_for_user
from openmemo.tools import described

SOURCES = Path(__file__).parent.parent / "plugins"


def copies(name: str, target: Path, launch: Launch) -> list[Change]:
    texts = {path.name: path.read_text("utf-8") for path in sorted((SOURCES / name).iterdir()) if path.is_file()}
    bridge = {"command": launch.command("hook", "json"), "tools": described("parameters")}
    texts["bridge.json"] = json.dumps(bridge, indent=2) + "\n"
    if manifest := json.loads(texts.get("openclaw.plugin.json", "null")):
        manifest["contracts"] = {"tools": [tool["name"] for tool in described("parameters")]}
        texts["openclaw.plugin.json"] = json.dumps(manifest, indent=2) + "\n"
    return [Change(target / file, Change.of(target / file).before, text, copied=True) for file, text in texts.items()]


def hermes(launch: Launch, project: Path | None) -> Plan:
    only_for_user(project, "Hermes")
    target = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / "plugins/openmemo"
    commands = [["hermes", "config", "set", "memory.provider", "openmemo"], ["hermes", "plugins", "enable", "openmemo"]]
    changes = copies("hermes", target, launch)
    return Plan(changes, "Start a new Hermes session. It gets its rules on every turn.", commands)


def openclaw(launch: Launch, project: Path | None) -> Plan:
    only_for_user(project, "OpenClaw")
    target = files.client_folder() / "plugins/openclaw"
    commands = [
        ["openclaw", "plugins", "install", "--link", str(target), "--force", "--accept-capabilities"],
        ["openclaw", "config", "set", "plugins.entries.openmemo.hooks.allowConversationAccess", "true"],
    ]
    return Plan(copies("openclaw", target, launch), "Restart OpenClaw. It gets its rules on every turn.", commands)
