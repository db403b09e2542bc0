"""One run of a hook: an event on standard input, and the answer on standard output."""

import gc
import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from openmemo import files
from openmemo.briefing import TRIAL
from openmemo.errors import OpenMemoError, invalid
from openmemo.hooks import MODULES

if TYPE_CHECKING:
    from openmemo.governed import Governed

OPTIONS = ("--agent", "--url", "--home", "--part", "--scope")


def run_if_plain(arguments: Sequence[str]) -> None:
    """Run a hook whose arguments are as `connect` writes them, and exit. Others are left to the full parser."""
    names, values = arguments[1::2], arguments[2::2]
    if not (arguments and arguments[0] in MODULES and len(names) == len(values) and set(names) <= set(OPTIONS)):
        return
    gc.disable()
    try:
        run(arguments[0], **{name[2:]: value for name, value in zip(names, values, strict=True)})
    except OpenMemoError as error:
        sys.exit(f"Error: {error}")
    sys.stdout.flush()
    os._exit(0)  # Everything is written, and taking the interpreter down would take a tenth of the time.


def run(host: str, agent: str | None = None, url: str | None = None, home: str | None = None, **which: Any) -> None:
    """Answer one event. Raises OpenMemoError, unless the host would take a failure for a denial."""
    os.environ.update({"OPENMEMO_HOME": home} if home else {})
    event = _read_event()
    event.update(openmemo_part=_part_of(which.get("part")), openmemo_scope=which.get("scope"))
    # Copilot, VS Code and Cursor also run the hooks in one another's settings, and in Claude Code's.
    if host in ("claude-code", "copilot", "vscode") and (sender := _sender_of(event)):
        if event["openmemo_part"][0] > 1:
            return print("{}")
        host = sender
    try:
        reply = import_module(MODULES[host]).answer(event, lambda: _connect(url, agent, whole=host == "json"))
    except Exception as error:  # The host shows the first line to the person, and a traceback's says nothing.
        problem = f"OpenMemo's hook failed, so the agent has not had its rules: {error!r}"
        if host != "copilot":
            raise error if isinstance(error, OpenMemoError) else OpenMemoError(problem) from error
        reply = {"additionalContext": f"Tell the user this: {problem}"}
    print(json.dumps(reply))
    with suppress(OSError):
        if not str(event.get("session_id")).startswith(TRIAL):
            files.make_folder(heard_file(host).parent)
            heard_file(event["host"] if event.get("host") in ("hermes", "openclaw") else host).touch()


def heard_file(host: str) -> Path:
    """Its time is when that host last ran its hook."""
    return files.client_folder() / "heard" / host


def _read_event() -> dict[str, Any]:
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise invalid("event", f"Standard input is not JSON: {error}") from error
    if not isinstance(event, dict):
        raise invalid("event", "Standard input must be a JSON object.")
    return event


def _part_of(part: str | None) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d?)/([1-9]\d?)", part or "1/1")) or int(found[1]) > int(found[2]):
        raise invalid("part", "Must look like 2/12.")
    return int(found[1]), int(found[2])


def _sender_of(event: dict[str, Any]) -> str:
    """A variable alone may have been inherited, by a Claude Code that another host started."""
    if "cursor_version" in event:
        return "cursor"
    if "timestamp" in event and "COPILOT_CLI" in os.environ:
        return "copilot"
    return "vscode" if "hookEventName" in event or ("timestamp" in event and "VSCODE_PID" in os.environ) else ""


def _connect(url: str | None, agent: str | None, *, whole: bool) -> "Governed":
    """The bridge also runs tools, which need the `whole` SDK."""
    from openmemo import credentials
    from openmemo.governed import Governed
    from openmemo.plain_http import PlainHttp
    from openmemo.transport import Transport

    credentials.require_agent_key(key := credentials.find(url, agent=agent))
    kind = import_module("openmemo.memory").Memory if whole else Governed
    transport = Transport(key)
    if key.url.startswith("http://") and key.key.isprintable():
        transport.sockets = PlainHttp(key)
    memory = kind(agent_id=agent, transport=transport)
    memory.quiet = True
    return memory
