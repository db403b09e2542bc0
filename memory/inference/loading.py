"""Each process loads a model on first use, and so after any fork."""

import os
import threading
from contextlib import suppress

from memory.inference.catalog import EMBEDDER, ROLES, Role
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.runtime import Network

LOADED: dict[tuple[str, str], tuple[Network, str]] = {}
LOCKS = {role: threading.Lock() for role in ROLES}


def load(role: Role) -> tuple[Network, str]:
    """The network, and a name that changes whenever its results would."""
    with LOCKS[role]:
        if (role.name, role.model) not in LOADED:
            folder = role.folder
            if role.switched_off or not folder.exists():
                raise ModelUnavailable(role.problem("it has not been fetched"))
            try:
                LOADED[role.name, role.model] = Network(folder), folder.name
            except Exception as error:  # ONNX Runtime's errors share no narrower class.
                raise ModelUnavailable(role.problem(f"its files are damaged, so delete {folder}")) from error
        return LOADED[role.name, role.model]


def embedder(role: Role = EMBEDDER) -> Embedder:
    return Embedder(*load(role))


def warm_up() -> None:
    """For a web process: its first recall should not wait, and its batches may use several cores."""
    Network.threads = min(4, os.cpu_count() or 1)
    with suppress(ModelUnavailable):
        embedder().queries(["ready"])


def model_problems() -> dict[str, str]:
    problems = {}
    for role in ROLES:
        try:
            load(role)
        except ModelUnavailable as error:
            problems[role.name] = str(error)
    return problems
