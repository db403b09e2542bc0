"""The vectors that this process has read lately. An agent asks of the same cells on every turn.

A vector is keyed by its text and model, so an entry is never out of date. Access is checked before it is asked for.
"""

from collections.abc import Sequence
from uuid import UUID

import numpy as np

from governance.sql import fetch
from memory.inference.embedder import Embedder
from memory.inference.runtime import Matrix

MOST_BYTES = 32_000_000
HALF_FLOATS = np.arange(1 << 16, dtype=np.uint16).view(">f2").astype(np.float32)  # Quicker than converting each.
CACHES: dict[int, dict[bytes, bytes]] = {}


def stored_vectors(model: Embedder, digests: Sequence[bytes]) -> tuple[Matrix, list[bool]]:
    """A row for each text that has a vector, and which those are."""
    cache = CACHES.setdefault(model.space, {})
    if len(cache) * model.dimensions * 2 > MOST_BYTES:
        cache = CACHES[model.space] = {}  # Not cleared: another thread may be reading it.
    if missing := [UUID(bytes=digest) for digest in digests if digest not in cache]:
        sql = (
            "SELECT uuid_send(digest), halfvec_send(embedding) FROM memory_vector WHERE space = %s AND digest = ANY(%b)"
        )
        cache.update(fetch(sql, [model.space, missing], binary=True))
    found = [cache.get(digest) for digest in digests]
    halves = np.frombuffer(b"".join(filter(None, found)), np.uint16).reshape(-1, 2 + model.dimensions)
    return HALF_FLOATS.take(halves[:, 2:]), [vector is not None for vector in found]
