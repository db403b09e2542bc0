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
from openmemo.version import __version__

Call = Callable[[str, Any], Awaitable[dict[str, Any]]]
INSTRUCTIONS = (
    "OpenMemo holds this team's binding rules and its agents' memory. Before each task call memory_context, unless "
    "its rules are already in front of you, and follow them. Save decisions, preferences and lessons with "
    "memory_write. If you think a rule is missing or wrong, propose or flag it: a person decides."
)


def build_server(call: Call) -> Server[Any]:
    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=False),
            )
            for tool in TOOLS.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def run_tool(context: object, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        result = await call(parameters.name, parameters.arguments)
        shown = json.dumps(result, ensure_ascii=False).encode(errors="replace").decode()
        return types.CallToolResult(content=[types.TextContent(type="text", text=shown)], is_error="error" in result)

    return Server(
        "openmemo", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=run_tool
    )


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
