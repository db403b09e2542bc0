import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import SystemMessage, ToolMessage

from openmemo.adapters.connecting import connected
from openmemo.briefing.guarding import Verdict
from openmemo.briefing.session import RECENT_TURNS
from openmemo.briefing.tool_calls import describe
from openmemo.errors import RulesUnknown
from openmemo.memory import Memory


class OpenMemoMiddleware(AgentMiddleware):
    """Adds the rules for the last few turns to every model call, and stops the tool calls that a guard forbids."""

    def __init__(self, agent_id: str | None = None, *, memory: Memory | None = None, **options: Any) -> None:
        super().__init__()
        self.memory = connected(agent_id, memory, options)
        self.memory.host = "langchain"

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(self.briefed(request))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await handler(await asyncio.to_thread(self.briefed, request))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        verdict = self._verdict_on(request.tool_call)
        return _with_caution(handler(request), verdict) if verdict.may_run else _refusal(request.tool_call, verdict)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        verdict = await asyncio.to_thread(self._verdict_on, request.tool_call)
        if not verdict.may_run:
            return _refusal(request.tool_call, verdict)
        return _with_caution(await handler(request), verdict)

    def _verdict_on(self, call: Any) -> Verdict:
        try:
            return self.memory.check_tool(call["name"], call["args"])
        except RulesUnknown:  # The model call has said so.
            return Verdict()

    def briefed(self, request: Any) -> Any:
        prompts: list[str] = []
        calls = []
        for message in reversed(request.messages):
            for call in getattr(message, "tool_calls", ()):
                calls.append(describe(call["name"], call["args"], Path.cwd(), Path.cwd()))
            prompts += [message.text] if message.type == "human" else []
            if len(prompts) > RECENT_TURNS:
                break
        text = "\n".join([*prompts, *(text for text, _ in calls)])
        paths = [path for _, named in calls for path in named]
        memory = self.memory.using(user_id=_user_in(request))
        if not (block := memory.block(text, files=paths, query=prompts[0] if prompts else "")):
            return request
        own = request.system_message.content if request.system_message else ""
        content = f"{own}\n\n{block}".lstrip() if isinstance(own, str) else [*own, {"type": "text", "text": block}]
        return request.override(system_message=SystemMessage(content))


def _user_in(request: Any) -> str | None:
    """One agent serves many, and LangChain's way to say whom is `invoke(..., context={"user_id": ...})`."""
    context = getattr(getattr(request, "runtime", None), "context", None)
    return (context.get("user_id") if isinstance(context, dict) else getattr(context, "user_id", None)) or None


def _refusal(call: Any, verdict: Verdict) -> ToolMessage:
    return ToolMessage(verdict.message, tool_call_id=call["id"], name=call["name"], status="error")


def _with_caution(result: Any, verdict: Verdict) -> Any:
    if not (verdict.message and isinstance(result, ToolMessage)):
        return result
    own, caution = result.content, verdict.message
    content = f"{own}\n\n{caution}" if isinstance(own, str) else [*own, {"type": "text", "text": caution}]
    return result.model_copy(update={"content": content})
