"""Code memory. The extraction library is the client's, and is offered here too. It needs no Django settings."""

from typing import Any

import openmemo


def __getattr__(name: str) -> Any:
    if not openmemo.LATE.get(name, "").startswith("openmemo.code."):
        raise AttributeError(f"module 'codeindex' has no attribute {name!r}")
    return getattr(openmemo, name)
