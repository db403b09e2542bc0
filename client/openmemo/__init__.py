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
from openmemo.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from openmemo.asynchronous import AsyncMemory
    from openmemo.beliefs import BeliefMemory, EvidenceInput
    from openmemo.code.dual_track import SemanticObservation, reconcile
    from openmemo.code.extraction import extract_from_file, extract_from_source, extract_project
    from openmemo.code.facts import Unreadable
    from openmemo.code.memory import CodeMemory
    from openmemo.code.symbols import diff_extractions
    from openmemo.code.watching import FileWatcher
    from openmemo.memory import Memory

__all__ = [
    "AsyncMemory",
    "BeliefMemory",
    "CodeMemory",
    "Conflict",
    "EvidenceInput",
    "FileWatcher",
    "Forbidden",
    "Invalid",
    "KeyRefused",
    "Memory",
    "NotConfigured",
    "NotFound",
    "OpenMemoError",
    "Refused",
    "RulesUnknown",
    "SemanticObservation",
    "Unreachable",
    "Unreadable",
    "diff_extractions",
    "extract_from_file",
    "extract_from_source",
    "extract_project",
    "reconcile",
]
# Imported late, so that commands which do not need them start quickly.
MODULES = {
    "memory": ["Memory"],
    "asynchronous": ["AsyncMemory"],
    "beliefs": ["BeliefMemory", "EvidenceInput"],
    "code.dual_track": ["SemanticObservation", "reconcile"],
    "code.extraction": ["extract_from_file", "extract_from_source", "extract_project"],
    "code.facts": ["Unreadable"],
    "code.memory": ["CodeMemory"],
    "code.symbols": ["diff_extractions"],
    "code.watching": ["FileWatcher"],
}
LATE = {name: f"openmemo.{module}" for module, names in MODULES.items() for name in names}


def __getattr__(name: str) -> object:
    if name not in LATE:
        raise AttributeError(f"module 'openmemo' has no attribute {name!r}")
    return getattr(import_module(LATE[name]), name)
