import asyncio
import json
from contextlib import suppress
from typing import Any

from autogen_core import memory as autogen
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import SystemMessage, UserMessage

from openmemo.adapters.connecting import connected
from openmemo.briefing.session import RECENT_TURNS
from openmemo.errors import Forbidden, invalid
from openmemo.memory import Memory, told

HEADING = "From OpenMemo, for this turn:\n"
SCENE, SOURCE = "autogen", "openmemo"


class OpenMemoMemory(autogen.Memory):
    """For `AssistantAgent(memory=[...])`. What it adds goes in one scene, which is all that `clear` deletes."""

    def __init__(
        self, agent_id: str | None = None, *, memory: Memory | None = None, scene: str = SCENE, **options: Any
    ) -> None:
        self.memory = connected(agent_id, memory, options)
        self.scene, self.memory.host = scene, "autogen"

    async def update_context(self, model_context: Any) -> autogen.UpdateContextResult:
        """It replaces the last turn's briefing, which may hold a rule that has been withdrawn."""
        state = await model_context.save_state()
        kept = [message for message in state["messages"] if not is_briefing(message)]
        prompts = [text_of(message["content"]) for message in kept if message["type"] == "UserMessage"]
        prompts = prompts[-RECENT_TURNS - 1 :]
        block = await asyncio.to_thread(self.memory.block, "\n".join(prompts), query=prompts[-1] if prompts else "")
        # Most clients take system messages only at the start, and most contexts drop their oldest messages.
        if block and isinstance(model_context, UnboundedChatCompletionContext):
            kept.insert(0, SystemMessage(content=HEADING + block).model_dump())
        elif block:
            kept.append(UserMessage(content=HEADING + block, source=SOURCE).model_dump())
        await model_context.load_state({**state, "messages": kept})
        return autogen.UpdateContextResult(memories=autogen.MemoryQueryResult(results=[plain(block)] if block else []))

    async def query(self, query: Any, cancellation_token: Any = None, **options: Any) -> autogen.MemoryQueryResult:
        hits = await asyncio.to_thread(self.memory.search, text_of(getattr(query, "content", query)), **options)
        results = [plain(told(hit), **hit["metadata"] | {"id": hit["id"], "score": hit["score"]}) for hit in hits]
        return autogen.MemoryQueryResult(results=results)

    async def add(self, content: autogen.MemoryContent, cancellation_token: Any = None) -> None:
        text = json.dumps(content.content, ensure_ascii=False) if isinstance(content.content, dict) else content.content
        if not isinstance(text, str):
            raise invalid("content", "OpenMemo stores text and JSON, and not images or bytes.")
        await asyncio.to_thread(self.memory.write, text, scene=self.scene, metadata=content.metadata or {})

    async def clear(self) -> None:
        await asyncio.to_thread(self.delete_own)

    def delete_own(self) -> None:
        for cell in self.memory.list(scene=self.scene, mandatory=False):
            with suppress(Forbidden):  # Another agent's, or protected.
                self.memory.delete(cell["id"])

    async def close(self) -> None:
        self.memory.close()


def is_briefing(message: dict[str, Any]) -> bool:
    ours = message["type"] == "SystemMessage" or message.get("source") == SOURCE
    return ours and text_of(message["content"]).startswith(HEADING)


def text_of(content: Any) -> str:
    return "\n".join(part for part in (content if isinstance(content, list) else [content]) if isinstance(part, str))


def plain(text: str, /, **metadata: Any) -> autogen.MemoryContent:
    return autogen.MemoryContent(content=text, mime_type=autogen.MemoryMimeType.TEXT, metadata=metadata)
