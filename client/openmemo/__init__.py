"""OpenMemo's client: the SDK, the command, MCP, hooks and adapters. It imports nothing of the server."""

from importlib import import_module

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
    from openmemo.beliefs import BeliefMemory, EvidenceInput
    from openmemo.memory import Memory

__version__ = "0.1.0"
__all__ = [
    "BeliefMemory",
    "Conflict",
    "EvidenceInput",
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
# Imported late, so that commands which do not need them start quickly.
LATE = {"Memory": "openmemo.memory", "BeliefMemory": "openmemo.beliefs", "EvidenceInput": "openmemo.beliefs"}


def __getattr__(name: str) -> object:
    if name not in LATE:
        raise AttributeError(f"module 'openmemo' has no attribute {name!r}")
    return getattr(import_module(LATE[name]), name)
