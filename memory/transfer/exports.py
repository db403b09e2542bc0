"""Writing an export: one moment of the store, a line at a time."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from django.db import connection, transaction
from django.utils import timezone

from governance import audit
from governance.actors import Actor
from governance.ciphers import Undecryptable
from governance.extensions import EXPORT_KINDS
from governance.sql import fetch
from memory import encryption
from memory.transfer.format import FORMAT, VERSION, Json


def _encode(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _line(record: Json) -> str:
    return json.dumps(record, ensure_ascii=False, default=_encode) + "\n"


def export(*, actor: Actor) -> Iterator[str]:
    """Return the whole store as JSON lines. Raises Undecryptable if a key is missing."""
    with audit.refusals(actor, "store.export"):
        actor.require_admin("export everything")
    if problem := encryption.status().problem:  # Once the stream has begun, it is too late to say so.
        raise Undecryptable(problem)
    audit.record(actor, "store.export")
    return _lines()


def _lines() -> Iterator[str]:
    assert not connection.in_atomic_block
    counts: Counter[str] = Counter()
    with transaction.atomic():
        fetch("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield _line({"type": "header", "format": FORMAT, "version": VERSION, "exported_at": timezone.now()})
        for name, kind in EXPORT_KINDS.items():
            for record in kind.records():
                counts[name] += 1
                yield _line({"type": name} | record)
    yield _line({"type": "end", "counts": counts})
