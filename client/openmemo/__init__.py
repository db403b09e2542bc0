"""OpenMemo's client: the SDK, the command, MCP, hooks and adapters. It imports nothing of the server."""

from openmemo.errors import (
    Conflict,
    Forbidden,
    Invalid,
    KeyRefused,
    NotConfigured,
    NotFound,
    OpenMemoError,
    Refused,
    RulesUnknown,
    Unreachable,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from openmemo.memory import Memory

__version__ = "0.1.0"
__all__ = [
    "Conflict",
    "Forbidden",
    "Invalid",
    "KeyRefused",
    "Memory",
    "NotConfigured",
    "NotFound",
    "OpenMemoError",
    "Refused",
    "RulesUnknown",
    "Unreachable",
]


def __getattr__(name: str) -> object:
    if name != "Memory":
        raise AttributeError(f"module 'openmemo' has no attribute {name!r}")
    from openmemo.memory import Memory  # Late, so that commands which do not need it start quickly.

    return Memory
