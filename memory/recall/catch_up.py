"""A recall first embeds what was just written in its scope, so that no reader can tell that it was deferred."""

import time
from contextlib import suppress

from django.db import OperationalError, transaction

from governance.sql import fetch
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.recall.scope import OF_CELL, Scope
from memory.storage.background_embedding import STEP
from memory.storage.embedding_backlog import embed_waiting

ANY_AWAITED = (
    "SELECT FROM memory_waitingpassage w WHERE awaited AND (%s::int[] IS NULL OR "
    "(SELECT partition FROM memory_indexentry WHERE passage_id = w.passage_id) = ANY(%s::int[])) LIMIT 1"
)


def catch_up(scope: Scope, model: Embedder, seconds: float) -> None:
    """Embed what was just written in this scope: first what nobody else is embedding, then wait for the rest."""
    if not fetch(ANY_AWAITED, [scope.partitions] * 2):
        return
    awaited = (
        f"SELECT p.id FROM memory_waitingpassage w JOIN memory_passage p ON p.id = w.passage_id, "
        f"LATERAL (SELECT FROM {scope.table()} WHERE {OF_CELL} LIMIT 1) visible WHERE w.awaited "
        f"ORDER BY w.passage_id DESC LIMIT {STEP}"
    )
    if not fetch(awaited):
        return
    deadline = time.monotonic() + seconds
    with suppress(ModelUnavailable, OperationalError):  # The ranking will say that it is degraded.
        for locking in ("FOR UPDATE OF w SKIP LOCKED", "FOR UPDATE OF w"):
            while (left := deadline - time.monotonic()) > 0:
                with transaction.atomic():
                    fetch(f"SET LOCAL lock_timeout = {int(left * 1000) + 1}")
                    if not embed_waiting(model, [passage for [passage] in fetch(f"{awaited} {locking}")]):
                        break
