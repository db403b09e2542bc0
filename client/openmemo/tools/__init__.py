"""The tools that a model gets, the same through MCP, Hermes and OpenClaw."""

from openmemo.tools import believing, code, reading, writing  # noqa: F401
from openmemo.tools.registry import TOOLS, call_tool, described

__all__ = ["TOOLS", "call_tool", "described"]
