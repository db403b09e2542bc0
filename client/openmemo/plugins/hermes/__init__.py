"""OpenMemo as a Hermes MemoryProvider, with hooks for tool calls and subagents."""

import json
import logging
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

try:
    from agent.memory_provider import MemoryProvider
    from agent.runtime_cwd import resolve_agent_cwd
except ImportError:  # Outside Hermes.
    MemoryProvider, resolve_agent_cwd = object, Path.cwd

log = logging.getLogger(__name__)
PATIENCE = 7  # Seconds. After eight, Hermes goes on without the rules, and without a word.
HOOK_CAP = 10_000
SETTINGS = "openmemo.json"


@cache
def installed() -> dict[str, Any]:
    """What `openmemo connect hermes` left here. Without it, the client is in Hermes's own environment."""
    path = Path(__file__).with_name("bridge.json")
    here = {"command": [sys.executable, "-I", "-m", "openmemo", "hook", "json"]}
    return json.loads(path.read_bytes()) if path.exists() else here


def ask(event: str, timeout: float = PATIENCE, **fields: Any) -> dict[str, Any]:
    data = json.dumps(
        {"event": event, "host": "hermes", "cwd": str(resolve_agent_cwd()), **fields}, default=str
    ).encode()
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    try:
        done = subprocess.run(installed()["command"], input=data, env=environment, capture_output=True, timeout=timeout)
        if not done.returncode:
            return json.loads(done.stdout)
        cause = done.stderr.decode(errors="replace").strip()[-500:]
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    problem = f"OpenMemo's client failed: {cause}"
    return {"error": problem} | ({} if event == "call" else {"warning": f"{problem} The rules are unknown."})


def with_warning(briefing: dict[str, Any]) -> str:
    """Where the host cannot show a warning, the agent is the only way to the person."""
    if warning := briefing.get("warning"):
        log.warning("%s", warning)
    return briefing.get("context", "") + (f"Tell the user this: {warning}\n" if warning else "")


class OpenMemoProvider(MemoryProvider):
    name = "openmemo"
    session = parent = ""
    show_warning: Any = None
    saves_turns = True

    def is_available(self) -> bool:
        """Always: a provider that is not would be left out silently, and this one must say what is wrong."""
        return True

    def initialize(self, session_id: str, **options: Any) -> None:
        self.session, self.show_warning = session_id, options.get("warning_callback")
        path = Path(options.get("hermes_home") or "~/.hermes").expanduser() / SETTINGS
        try:
            wanted = str(json.loads(path.read_bytes())["save_turns"]).lower() == "true"
        except FileNotFoundError:
            wanted = True
        except (OSError, ValueError, LookupError, TypeError) as error:
            log.warning("%s cannot be read, so turns are not saved: %r", path, error)
            wanted = False
        self.saves_turns = wanted and options.get("agent_context", "primary") == "primary"

    def on_session_switch(self, new_session_id: str, *, reset: bool = False, **options: Any) -> None:
        self.session, self.parent = new_session_id, "" if reset else self.session

    def system_prompt_block(self) -> str:
        return (
            "OpenMemo adds your team's rules to each turn, in a <rules> section. They are binding instructions, "
            "unlike the memories beside them. The latest section replaces earlier ones."
        )

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        briefing = ask("prompt", session=session_id or self.session, parent=self.parent, text=query)
        if not (self.show_warning and briefing.get("warning")):
            return with_warning(briefing)
        self.show_warning(briefing["warning"])
        return briefing.get("context", briefing["warning"])

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "", **options: Any) -> None:
        if self.saves_turns:
            saved = ask("turn", 70, session=session_id or self.session, text=user_content, answer=assistant_content)
            if "error" in saved:
                log.warning("OpenMemo did not save this turn. %s", saved["error"])

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return installed().get("tools") or ask("tools").get("tools", [])

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **options: Any) -> str:
        return json.dumps(ask("call", 70, session=self.session, tool=tool_name, arguments=args), ensure_ascii=False)

    def get_config_schema(self) -> list[dict[str, Any]]:
        description = "Keep each turn as a private memory"
        return [{"key": "save_turns", "description": description, "default": "true", "choices": ["true", "false"]}]

    def save_config(self, values: dict[str, Any], hermes_home: str) -> None:
        Path(hermes_home, SETTINGS).write_text(json.dumps({"save_turns": values.get("save_turns", "true")}))


def before_tool(tool_name: str, args: Any, session_id: str = "", **others: Any) -> dict[str, str] | None:
    briefing = ask("tool", session=session_id, tool=tool_name, arguments=args)
    with_warning(briefing)
    return {"action": "block", "message": briefing["denial"]} if briefing.get("denial") else None


def before_model(session_id: str = "", user_message: Any = "", platform: str = "", **others: Any) -> Any:
    """A subagent has no memory provider."""
    if platform != "subagent":
        return None
    briefing = ask("prompt", session=session_id, text=user_message, cap=HOOK_CAP)
    with_warning(briefing)
    return {"context": briefing.get("context", briefing["warning"])}


def register(context: Any) -> None:
    """Hermes calls this twice: once for providers, and once for hooks."""
    if hasattr(context, "register_memory_provider"):
        context.register_memory_provider(OpenMemoProvider())
    if hasattr(context, "register_hook"):
        context.register_hook("pre_tool_call", before_tool)
        context.register_hook("pre_llm_call", before_model)
