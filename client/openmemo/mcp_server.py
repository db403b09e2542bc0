"""The tools as an MCP server, on the official SDK. The server's `/mcp` runs this too."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from openmemo.errors import OpenMemoError
from openmemo.memory import Memory
from openmemo.tools import TOOLS, call_tool
from openmemo.tools.registry import Tool
from openmemo.version import __version__

Call = Callable[[str, Any], Awaitable[dict[str, Any]]]
INSTRUCTIONS = (
    "OpenMemo holds this team's binding rules and its agents' memory. Before each task call memory_context, unless "
    "its rules are already in front of you, and follow them. Save decisions, preferences and lessons with "
    "memory_write. If you think a rule is missing or wrong, propose or flag it: a person decides."
)


def build_server(call: Call) -> Server[Any]:
    """On the SDK's first or second version: many agent libraries still require the first."""

    async def list_tools(*request: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": list(map(_described, TOOLS.values()))})

    async def run_tool(name: str, arguments: Any) -> types.CallToolResult:
        result = await call(name, arguments)
        shown = json.dumps(result, ensure_ascii=False).encode(errors="replace").decode()
        content = [{"type": "text", "text": shown}]
        return types.CallToolResult.model_validate({"content": content, "isError": "error" in result})

    about: dict[str, Any] = {"version": __version__, "instructions": INSTRUCTIONS}
    if not hasattr(Server, "list_tools"):
        on_call = lambda context, asked: run_tool(asked.name, asked.arguments)  # noqa: E731
        return Server("openmemo", **about, on_list_tools=list_tools, on_call_tool=on_call)
    first: Any = Server("openmemo", **about)
    first.list_tools()(list_tools)
    first.call_tool(validate_input=False)(run_tool)
    return first


def _described(tool: Tool) -> dict[str, Any]:
    destructive = not (tool.read_only or tool.only_adds)
    hints = {"readOnlyHint": tool.read_only, "destructiveHint": destructive, "openWorldHint": False}
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.schema, "annotations": hints}


def serve_stdio(connect: Callable[[], Memory]) -> None:
    """`connect` runs for each call, so the tools are listed at once, and a key that comes later is picked up."""

    def run(name: str, arguments: Any) -> dict[str, Any]:
        try:
            with connect() as memory:
                return call_tool(memory, name, arguments)
        except OpenMemoError as error:
            return {"error": str(error), "code": error.code}

    async def main() -> None:
        server = build_server(lambda name, arguments: anyio.to_thread.run_sync(run, name, arguments))
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(main)
