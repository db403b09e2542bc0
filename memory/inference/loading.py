"""Each process loads a model on first use, and so after any fork."""

import os
import threading
from contextlib import suppress
from functools import cache, partial

from django.conf import settings

from memory.inference.catalog import EMBEDDER, ROLES, SCREEN, Role
from memory.inference.embedder import Embedder
from memory.inference.endpoint import Endpoint
from memory.inference.errors import ModelPending, ModelUnavailable
from memory.inference.preparation import preparing
from memory.inference.runtime import Network, release_freed_memory, tokenizer_in

LOADED: dict[tuple[str, str], tuple[Network, str]] = {}
LOCKS = {role: threading.Lock() for role in ROLES}


def load(role: Role) -> tuple[Network, str]:
    """The network, and a name that changes whenever its results would."""
    with LOCKS[role]:
        if (role.name, role.model) not in LOADED:
            folder = role.folder
            if not folder.exists() and (doing := preparing(role)):
                raise ModelPending(f"The {role.title} is not ready yet. {doing}")
            if role.switched_off or not folder.exists():
                cause = "there is no such folder" if role.is_lost else "it has not been fetched"
                raise ModelUnavailable(role.problem(cause))
            try:
                LOADED[role.name, role.model] = network_in(folder, role in (EMBEDDER, SCREEN)), folder.name
            except Exception as error:  # ONNX Runtime's errors share no narrower class.
                raise ModelUnavailable(role.problem(f"its files are damaged, so delete {folder}")) from error
        return LOADED[role.name, role.model]


network_in = cache(Network)  # Two roles may share a model.


def embedder(role: Role = EMBEDDER) -> Embedder:
    if not role.is_remote:
        return _local_embedder(*load(role))
    api = endpoint(role)
    if not api.dimensions:
        api.embeddings(["ready"])
    return _remote_embedder(api, role.model, api.dimensions)


@cache
def _local_embedder(network: Network, identity: str) -> Embedder:
    about = network.about
    return Embedder(
        network.run, name=about["name"], identity=identity, dimensions=about["outputs"], prompts=about["prompts"]
    )


@cache
def _remote_embedder(api: Endpoint, name: str, dimensions: int) -> Embedder:
    # Some servers ignore the name and run the one model that they have, so the address counts too.
    run = partial(api.embeddings, dimensions=dimensions)
    return Embedder(run, name=name, identity=f"{api.url} {name}", dimensions=dimensions)


def endpoint(role: Role) -> Endpoint:
    return endpoint_at(role, *settings.ENDPOINTS[role.name])


endpoint_at = cache(Endpoint)


def use_several_cores() -> None:
    Network.threads = min(4, os.cpu_count() or 1)


def load_tokenizers() -> None:
    """Before a fork, so that the processes share them. A model itself cannot be loaded then."""
    for role in ROLES:
        with suppress(Exception):  # Loading the model will say what is wrong.
            tokenizer_in(role.folder)
    release_freed_memory()


def unload_models() -> None:
    LOADED.clear()
    network_in.cache_clear()
    _local_embedder.cache_clear()
    release_freed_memory()


def warm_up() -> None:
    """For a web process: its first recall should not wait, and its batches may use several cores."""
    use_several_cores()
    with suppress(ModelUnavailable):
        embedder().baseline  # noqa: B018


def model_problems(*roles: Role) -> dict[str, str]:
    problems = {}
    for role in roles or ROLES:
        try:
            embedder(role) if role.kind == "texts" else load(role)
        except ModelUnavailable as error:
            problems[role.name] = str(error)
    return problems
