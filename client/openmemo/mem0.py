"""Moving in from Mem0: what its `get_all` returns, as cells."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timezone
from typing import Any
from urllib.parse import quote

from openmemo.errors import NotFound, Refused, invalid
from openmemo.memory import Memory
from openmemo.transport import given

BATCH = 200
REASON = "Imported from Mem0."
BESIDE_METADATA = ("agent_id", "app_id", "actor_id", "role", "categories")


@dataclass
class Imported:
    """`counts` has each outcome, such as created, updated, present, quarantined or erased."""

    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


def import_memories(memory: Memory, exported: Any) -> Imported:
    """Store Mem0's memories as this connection's agent's, since a search by user in Mem0 finds every agent's.

    Each is known by its id in Mem0, so a second import adds only what is new, and edits what has changed there.
    """
    done, by_key = Imported(), {}
    for number, record in enumerate(_records_in(exported), 1):
        try:
            cell = _cell_for(record, memory)
            by_key[cell["idempotency_key"]] = cell  # Two replies may both have it.
        except ValueError as error:
            done.problems.append(f"Memory {number} in the file: {error}")
    cells = list(by_key.values())
    for start in range(0, len(cells), BATCH):
        _write(memory, cells[start : start + BATCH], done)
    return done


def _records_in(exported: Any) -> list[Any]:
    """One reply, or a list of several, since `get_all` is called for one user at a time."""
    if isinstance(exported, Mapping) and isinstance(exported.get("results"), list):
        return exported["results"]
    if not isinstance(exported, list):
        raise invalid("file", 'It is not what get_all returns, which looks like {"results": [{"memory": "…"}]}.')
    is_reply = [isinstance(item, list) or (isinstance(item, Mapping) and "results" in item) for item in exported]
    return [
        record
        for item, nested in zip(exported, is_reply, strict=True)
        for record in (_records_in(item) if nested else [item])
    ]


def _cell_for(record: Any, memory: Memory) -> dict[str, Any]:
    if not (isinstance(record, Mapping) and isinstance(record.get("memory"), str) and record.get("id")):
        raise ValueError("It needs an `id`, and a text in `memory`.")
    if not isinstance(own := record.get("metadata") or {}, Mapping):
        raise ValueError("Its `metadata` is not an object.")
    json.dumps(record, allow_nan=False, default=str)  # It raises for NaN, which would fail the whole batch.
    beside = {name: record[name] for name in BESIDE_METADATA if record.get(name)}
    times = {name: _instant(record.get(name), name) for name in ("created_at", "updated_at", "expiration_date")}
    cell = {
        "content": record["memory"],
        "user_id": record.get("user_id"),
        "scene": record.get("run_id") or record.get("session_id"),
        # Mem0 rewrites a memory in place, so its text is as of its last update.
        "observed_at": times["updated_at"] or times["created_at"],
        "expires_at": times["expiration_date"],
        "metadata": {**own, "mem0": {"id": record["id"], **beside, **given({"created_at": times["created_at"]})}},
    }
    return given(cell) | {"tags": memory.in_project(()), "reason": REASON, "idempotency_key": f"mem0 {record['id']}"}


def _instant(value: Any, name: str) -> str | None:
    """A date alone lasts to its end, as Mem0's expiry does."""
    if not value:
        return None
    try:
        moment = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
    except ValueError:
        raise ValueError(f"Its `{name}` is not a date such as 2025-03-12T15:00:00Z.") from None
    if name == "expiration_date" and len(str(value)) == len("2025-03-12"):
        moment = datetime.combine(moment, time.max)
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).isoformat()


def _write(memory: Memory, cells: Sequence[dict[str, Any]], done: Imported) -> None:
    results = memory.ask_patiently("cells/batch", None, {"cells": cells, "mark_retries": True})["results"]
    for cell, result in zip(cells, results, strict=True):
        if result.get("code") == "idempotency_key_reused":
            result = _update(memory.using(user_id=cell.get("user_id")), cell)
        if result.get("code") == "erased":
            done.counts["erased"] += 1
        elif "error" in result:
            done.problems.append(f"Memory {cell['metadata']['mem0']['id']}: {result['error']}")
        else:
            is_there = result.get("retried") or result["outcome"] in ("duplicate", "unchanged")
            done.counts["present" if is_there and result["id"] else result["outcome"]] += 1


def _update(memory: Memory, cell: dict[str, Any]) -> dict[str, Any]:
    """Each text of Mem0's is applied once, so that a later import does not undo an edit made here."""
    key = f"{cell['idempotency_key']} {hashlib.sha256(json.dumps(cell).encode()).hexdigest()[:16]}"
    changes = {name: cell[name] for name in ("content", "observed_at", "expires_at", "metadata") if name in cell}
    try:
        if _was_written(memory, key):
            return {"outcome": "unchanged", "id": key}
        stored = memory.fetch(f"writes/{quote(cell['idempotency_key'], safe='')}")["id"]
        if stored and _is_active(memory, stored):
            return dict(memory.update(stored, **changes, reason=REASON, idempotency_key=key))
        return dict(memory.send("POST", "cells", None, cell | {"idempotency_key": key}))
    except Refused as error:
        return {"error": str(error), "code": error.code}


def _was_written(memory: Memory, key: str) -> bool:
    try:
        return bool(memory.fetch(f"writes/{quote(key, safe='')}"))
    except NotFound:
        return False


def _is_active(memory: Memory, cell_id: str) -> bool:
    try:
        return memory.get(cell_id)["status"] == "active"
    except NotFound:
        return False
