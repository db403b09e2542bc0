from typing import Any

from openmemo.memory import Memory
from openmemo.tools import call_tool, described


class OpenMemoMCPServer:
    """The tools without a transport, for a program that runs its own tool loop. `openmemo mcp` serves them."""

    def __init__(self, memory: Memory | None = None, **options: Any) -> None:
        self.memory = (memory or Memory(**options)).using(user_id=options.get("user_id"))
        self.memory.host = "mcp"

    def get_tools(self) -> list[dict[str, Any]]:
        return described("inputSchema")

    def handle_tool(self, name: str, arguments: Any = None) -> dict[str, Any]:
        named = arguments.get("agent_id") if isinstance(arguments, dict) else None
        if named and not self.memory.agent_id:  # A model may not talk its way out of an agent that the program set.
            rest = {key: value for key, value in arguments.items() if key != "agent_id"}
            return call_tool(self.memory.using(agent_id=named), name, rest)
        return call_tool(self.memory, name, arguments)
