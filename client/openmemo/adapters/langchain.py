"""For LangChain's chains. Agents take `langchain_agents.OpenMemoMiddleware`, and graphs `langgraph.OpenMemoStore`."""

from collections.abc import Mapping
from typing import Any

from openmemo.adapters.connecting import connected
from openmemo.memory import Memory

try:
    from langchain_classic.base_memory import BaseMemory
except ImportError:  # It works without LangChain too.
    BaseMemory = object

RECENT_TURNS = 5


class OpenMemoMemory(BaseMemory):
    """`history` is the rules that apply to this input and the last few, and then what is remembered about it."""

    _memory: Any
    _key: str
    _scene: str | None
    _recent: list[str]

    def __init__(
        self,
        agent_id: str | None = None,
        *,
        memory: Memory | None = None,
        memory_key: str = "history",
        scene: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self._memory = connected(agent_id, memory, options)
        self._memory.host = "langchain"
        self._key, self._scene, self._recent = memory_key, scene, []

    @property
    def memory_variables(self) -> list[str]:
        return [self._key]

    def load_memory_variables(self, inputs: Mapping[str, Any]) -> dict[str, str]:
        prompt = self.text_of(inputs, "input")
        text = "\n".join([*self._recent, prompt])
        return {self._key: self._memory.block(text, query=prompt, prefer_scene=self._scene)}

    def save_context(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
        self._recent = [*self._recent, prompt := self.text_of(inputs, "input")][-RECENT_TURNS:]
        self._memory.save_turn(prompt, self.text_of(outputs, "output"), scene=self._scene)

    def clear(self) -> None:
        """Start a new conversation. What is stored stays."""
        self._recent = []

    def text_of(self, values: Mapping[str, Any], usual: str) -> str:
        chosen = [values[usual]] if usual in values else [value for name, value in values.items() if name != self._key]
        return "\n".join(str(getattr(value, "content", value)) for value in chosen if value is not None)
