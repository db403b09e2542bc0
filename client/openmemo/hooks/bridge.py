"""Events in a neutral form, for the Hermes and OpenClaw plugins and for any other host."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from openmemo.briefing.briefer import Host
from openmemo.errors import NotConfigured, OpenMemoError, invalid
from openmemo.hooks.events import briefing
from openmemo.memory import Memory
from openmemo.project import find_project

EVENTS = ("start", "prompt", "tool", "tools", "call", "turn")


def answer(event: dict[str, Any], connect: Callable[[], Memory]) -> dict[str, Any]:
    def text(name: str) -> str:
        return str(event.get(name) or "")

    if (name := text("event")) not in EVENTS:
        raise invalid("event", f"Must be one of: {', '.join(EVENTS)}.")
    if name in ("start", "prompt", "tool"):
        if not isinstance(cap := event.get("cap"), int | None):
            raise invalid("cap", "Must be a whole number of characters.")
        host = Host(cap, bool(event.get("keeps_turns")), bool(event.get("hears_tools")), text("host")[:30] or "json")
        host = host._replace(can_ask=bool(event.get("can_ask")))
        with briefing(connect, host, text("cwd"), text("session"), text("parent")) as briefer:
            if name == "tool":
                return briefer.tool(text("tool"), event.get("arguments"))._asdict()
            return (briefer.prompt(text("text")) if name == "prompt" else briefer.start())._asdict()

    from openmemo.tools import call_tool, described

    if name == "tools":
        return {"tools": described("parameters")}
    try:
        memory = connect().using(session_id=text("session")[-200:])
        memory.host = text("host")[:30] or "json"
        with suppress(NotConfigured):  # The briefing has warned of it.
            memory = memory.using(project=find_project(Path(text("cwd"))).name)
        if name == "turn":
            return {"ids": memory.save_turn(text("text"), text("answer"))}
        return call_tool(memory, text("tool"), event.get("arguments"))
    except OpenMemoError as error:
        return {"error": str(error), "code": error.code}
