from typing import Any

from openmemo.adapters.connecting import connected
from openmemo.memory import Memory
from openmemo.replies import CellId, Hit


class OpenClawMemoryBackend:
    """For an agent loop in Python. OpenClaw itself takes a plugin: run `openmemo connect openclaw`."""

    def __init__(self, agent_id: str | None = None, *, memory: Memory | None = None, **options: Any) -> None:
        self.memory = connected(agent_id, memory, options)

    def write(self, content: str, scene: str | None = None, **fields: Any) -> CellId:
        return self.memory.write_memory(content, scene, **fields)

    def recall(self, query: str, scene: str | None = None, limit: int = 5) -> list[str]:
        """The rules that apply, and then memories."""
        return self.memory.recall_context(query, scene, limit=limit)["context"]

    def search(self, query: str, scene: str | None = None, limit: int = 10) -> list[Hit]:
        return self.memory.search(query, top_k=limit, scene=scene)

    def on_action(self, action: str, scene: str | None = None, **fields: Any) -> CellId:
        return self.write(action, scene, **{"memory_type": "decision"} | fields)

    def on_observation(self, observation: str, scene: str | None = None, **fields: Any) -> CellId:
        return self.write(observation, scene, **{"memory_type": "observation"} | fields)

    def on_task_complete(self, task: str, result: str = "", scene: str | None = None, **fields: Any) -> CellId:
        return self.on_observation(f"Completed: {task}" + (f"\nResult: {result}" if result else ""), scene, **fields)
