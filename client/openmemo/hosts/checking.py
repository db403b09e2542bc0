"""Whether rules really arrive: a host's own hook commands are run, as it would run them."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from openmemo import credentials
from openmemo.briefing import TRIAL
from openmemo.briefing.tool_calls import strings
from openmemo.errors import NotConfigured, OpenMemoError
from openmemo.governed import Governed
from openmemo.hooks.running import heard_file
from openmemo.hooks.setup import TIMEOUT
from openmemo.hosts.catalog import CATALOG, ON_DEMAND, ONLY_FOR_USERS
from openmemo.hosts.plans import Connected
from openmemo.project import FILE, UNKNOWN, Project
from openmemo.rulebook import Rule
from openmemo.rules import wording
from openmemo.rules.outline import own_text
from openmemo.transport import Transport


class Finding(NamedTuple):
    arrives: bool
    text: str


def finding_for(name: str, project: Project) -> Finding | None:
    """None if the host is not connected, for this user or this project."""
    routes: list[tuple[str, Path | None]] = [(name, None)]
    routes += [] if name in ONLY_FOR_USERS else [(name, project.root)]
    try:
        if connected := next(filter(None, (CATALOG[host].connected(place) for host, place in routes)), None):
            return _check(name, connected, project)
        # Copilot also runs a project's hooks for Claude Code, from any of its folders.
        if name == "copilot" and CATALOG[name].is_installed():
            borrowed = CATALOG["claude-code"].connected(project.root)
            event = {"hook_event_name": "SessionStart"}
            return borrowed and _check(name, borrowed._replace(event=event, obstacle=""), project)
    except NotConfigured as error:
        return Finding(False, str(error))
    return None


def _check(name: str, connected: Connected, project: Project) -> Finding:
    again = f"Run `openmemo connect {name}` again."
    if not connected.current:
        return Finding(False, f"Some of its hooks are missing or altered, so rules can be late or cut. {again}")
    if not connected.commands:
        return Finding(True, f"It has only the MCP tools. {ON_DEMAND}")
    if obstacles := [*filter(None, [connected.obstacle]), *CATALOG[name].obstacles(project.root)]:
        return Finding(False, "No rules arrive. " + " ".join(obstacles))
    try:
        said, due = _said(connected, project), _due(connected.commands[0], project)
    except (OpenMemoError, OSError, ValueError, subprocess.SubprocessError) as error:
        return Finding(False, f"No rules arrive from the server. {error}")
    arrived = sum(all(line in said for line in wording.lines_of(own_text(rule))) for rule in due)
    if arrived < len(due):
        return Finding(False, f"Only {arrived} of the {len(due)} rules that always apply here arrive. {again}")
    where = f"in {project.name}" if project.name else "everywhere"
    found = f"Rules arrive: its hook gave {arrived} of {len(due)} that always apply {where}. {_last_heard(name)}"
    return Finding(True, found if project.name else f"{found} {UNKNOWN}")


def _said(connected: Connected, project: Project) -> str:
    """In an empty folder of the project, so that the hooks write nothing into the checkout."""
    said: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        if project.name:
            Path(folder, FILE).write_text(f"project = {json.dumps(project.name, ensure_ascii=False)}", "utf-8")
        session = TRIAL + os.urandom(6).hex()
        event = json.dumps(connected.event | {"session_id": session, "session": session, "cwd": folder})
        for command in connected.commands:
            plain = shlex.split(command.partition(" || ")[0])
            if not shutil.which(plain[0]):
                raise OpenMemoError(f"Its hook runs {plain[0]}, which is missing or not on the PATH.")
            done = subprocess.run(plain, input=event.encode(), capture_output=True, cwd=folder, timeout=TIMEOUT)
            if done.returncode:
                raise OpenMemoError(f"Its hook failed: {done.stderr.decode(errors='replace').strip()[-300:]}")
            said += [text for _, text in strings("", json.loads(done.stdout))]
    return "\n".join(wording.lines_of("\n".join(said)))


def _due(command: str, project: Project) -> list[Rule]:
    """Asked of the server directly, with the key that the hook's command names."""
    words = shlex.split(command)
    options: dict[str, Any] = dict(pairwise(words))
    key = credentials.find(options.get("--url"), agent=options.get("--agent"))
    transport = Transport(key, 5)
    with Governed(agent_id=options.get("--agent"), project=project.name, transport=transport, offline=False) as memory:
        return list(map(Rule.of, memory.rules()))


def _last_heard(name: str) -> str:
    try:
        return time.strftime(
            "The host last ran it at %Y-%m-%d %H:%M.", time.localtime(heard_file(name).stat().st_mtime)
        )
    except OSError:
        return "The host itself has not run it yet."
