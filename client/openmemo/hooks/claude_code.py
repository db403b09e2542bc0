from collections.abc import Callable
from typing import Any

from openmemo.briefing.briefer import Briefer, Briefing, Host
from openmemo.governed import Governed

# Longer context is replaced by a preview.
HOST = Host(cap=10_000, keeps_turns=True, hears_tools=True)
EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse")


def answer(event: dict[str, Any], connect: Callable[[], Governed]) -> dict[str, Any]:
    def text(name: str) -> str:
        return str(event.get(name) or "")

    if (name := text("hook_event_name")) not in EVENTS:
        return {}
    session, subagent = text("session_id"), text("agent_id")
    briefer = Briefer(connect, HOST, text("cwd"), f"{session}/{subagent}" if subagent else session, parent=session)
    if name == "PreToolUse":
        return reply(name, briefer.tool(text("tool_name"), event.get("tool_input")))
    return reply(name, briefer.prompt(text("prompt")) if name == "UserPromptSubmit" else briefer.start())


def reply(event: str, briefing: Briefing) -> dict[str, Any]:
    """It never answers "allow", which would skip the user's own permission prompt."""
    output = {"additionalContext": briefing.context} if briefing.context else {}
    if briefing.denial:
        output = {"permissionDecision": "deny", "permissionDecisionReason": briefing.denial}
    result: dict[str, Any] = {"hookSpecificOutput": {"hookEventName": event, **output}} if output else {}
    return result | ({"systemMessage": briefing.warning} if briefing.warning else {})
