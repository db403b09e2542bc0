"""Hosts that take a plugin. It runs this client as a command, so the host's own environment needs nothing."""

import json
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from openmemo import files
from openmemo.hooks.setup import home
from openmemo.hosts.plans import SOURCES, Change, Connected, Launch, Plan, only_for_user
from openmemo.tools import described


def copies(name: str, target: Path, launch: Launch) -> list[Change]:
    texts = {path.name: path.read_text("utf-8") for path in sorted((SOURCES / name).iterdir()) if path.is_file()}
    bridge = {"command": launch.command("hook", "json"), "tools": described("parameters")}
    texts["bridge.json"] = json.dumps(bridge, indent=2) + "\n"
    if manifest := json.loads(texts.get("openclaw.plugin.json", "null")):
        manifest["contracts"] = {"tools": [tool["name"] for tool in described("parameters")]}
        texts["openclaw.plugin.json"] = json.dumps(manifest, indent=2) + "\n"
    return [Change(target / file, Change.of(target / file).before, text, copied=True) for file, text in texts.items()]


class PluginHost(NamedTuple):
    name: str
    title: str
    folder: Callable[[], Path]
    adding: Callable[[Path], list[list[str]]]  # The arguments of the host's own commands, given that folder.
    removing: list[list[str]]
    next_step: str

    def is_installed(self) -> bool:
        return bool(shutil.which(self.name))

    def plan(self, launch: Launch, project: Path | None) -> Plan:
        only_for_user(project, self.title)
        commands = [[self.name, *arguments] for arguments in self.adding(self.folder())]
        return Plan(copies(self.name, self.folder(), launch), self.next_step, commands)

    def removal(self, project: Path | None) -> Plan:
        only_for_user(project, self.title)
        ours = [*(SOURCES / self.name).iterdir(), Path("bridge.json")]
        changes = [Change.deleting(path) for file in ours if (path := self.folder() / file.name).is_file()]
        commands = [[self.name, *arguments] for arguments in self.removing if changes and self.is_installed()]
        return Plan(changes, "", commands, commands_first=True)

    def connected(self, project: Path | None) -> Connected | None:
        only_for_user(project, self.title)
        bridge = files.read_json(self.folder() / "bridge.json")
        return Connected([shlex.join(bridge["command"])], {"event": "prompt"}) if bridge else None

    def obstacles(self, folder: Path) -> list[str]:
        return []


HERMES = PluginHost(
    "hermes",
    "Hermes",
    lambda: home("HERMES_HOME", "~/.hermes") / "plugins/openmemo",
    lambda folder: [["config", "set", "memory.provider", "openmemo"], ["plugins", "enable", "openmemo"]],
    [["memory", "off"], ["plugins", "disable", "openmemo"]],
    "Start a new Hermes session. It gets its rules on every turn.",
)
OPENCLAW = PluginHost(
    "openclaw",
    "OpenClaw",
    lambda: files.client_folder() / "plugins/openclaw",
    lambda folder: [
        ["plugins", "install", "--link", str(folder), "--force", "--accept-capabilities"],
        ["config", "set", "plugins.entries.openmemo.hooks.allowConversationAccess", "true"],
    ],
    [["plugins", "uninstall", "openmemo", "--force"]],
    "Restart OpenClaw. It gets its rules on every turn.",
)
hermes, openclaw = HERMES.plan, OPENCLAW.plan
