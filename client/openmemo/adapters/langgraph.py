"""A LangGraph store whose items are cells, with their history, search, and review by people."""

import asyncio
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, PutOp, SearchItem, SearchOp, get_text_at_path

from openmemo.adapters.connecting import connected
from openmemo.errors import Refused, invalid
from openmemo.memory import Memory

MOST_RANKED = 500
UNINDEXED = {"indexed": False}
OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    f"${name}": getattr(operator, name.replace("te", "e")) for name in ("eq", "ne", "gt", "gte", "lt", "lte")
}


class OpenMemoStore(BaseStore):
    """Items belong to one agent, in no project. A store builds no prompt, so it delivers no rules."""

    def __init__(self, agent_id: str | None = None, *, memory: Memory | None = None, **options: Any) -> None:
        self.memory = connected(agent_id, memory, options)
        self.memory.project = None

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        handlers: dict[type, Any] = {GetOp: self.read, PutOp: self.write, SearchOp: self.find}
        return [handlers.get(type(op), self.namespaces)(op) for op in ops]

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return await asyncio.to_thread(self.batch, list(ops))

    def read(self, op: GetOp) -> Item | None:
        found = self.own({"openmemo_key": name_of(op.namespace, op.key)})
        return Item(**fields_of(found[-1])) if found else None

    def write(self, op: PutOp) -> None:
        if op.value is None:
            self.memory.discard(name_of(op.namespace, op.key))
            return
        # As JSON text, since the database would reorder keys and turn 1.0 into 1.
        try:
            value = json.dumps(op.value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise invalid("value", f"It has no JSON form: {error}") from error
        indexed = [text for path in op.index or () for text in get_text_at_path(op.value, path)]
        content = "\n".join(indexed or texts_in(op.value)).strip() or value
        metadata = {"namespace": places(op.namespace), "value": value} | (
            {} if op.index is None or indexed else UNINDEXED
        )
        done = self.memory.put(name_of(op.namespace, op.key), content, metadata=metadata, visibility="private")
        if done["outcome"] in ("held", "quarantined") or done.get("review_status") in ("open", "rejected"):
            raise Refused(f"{done['message']} See {done['review_url']}", code=done["outcome"])

    def find(self, op: SearchOp) -> list[SearchItem]:
        within, end = {"namespace": places(op.namespace_prefix)}, op.offset + op.limit
        found: Sequence[Any]
        if op.query:
            unindexed = self.own(within | UNINDEXED)  # As in LangGraph's own store, they come last, with no score.
            top_k = MOST_RANKED if op.filter else min(end + len(unindexed), MOST_RANKED)
            hits = self.memory.search(op.query, top_k=top_k, metadata=within)
            found = [*(hit for hit in hits if hit["metadata"].get("indexed", True)), *unindexed]
        else:
            found = sorted(self.own(within), key=lambda cell: cell["updated_at"], reverse=True)
        items = (SearchItem(**fields_of(cell), score=cell.get("score")) for cell in found if self.is_own(cell))
        return [item for item in items if matches(item.value, op.filter or {})][op.offset : end]

    def namespaces(self, op: Any) -> list[tuple[str, ...]]:
        found = {fields_of(cell)["namespace"] for cell in self.own({"namespace": {}})}
        for condition in op.match_conditions or ():
            step = 1 if condition.match_type == "prefix" else -1
            found = {namespace for namespace in found if starts_with(namespace[::step], condition.path[::step])}
        return sorted({namespace[: op.max_depth] for namespace in found})[op.offset : op.offset + op.limit]

    def own(self, metadata: dict[str, Any]) -> list[Any]:
        return list(filter(self.is_own, self.memory.list(metadata=metadata)))

    def is_own(self, cell: Mapping[str, Any]) -> bool:
        """An end user's store has only their items, though their reads give those about nobody too."""
        return is_item(cell) and bool(cell.get("user_id")) == bool(self.memory.user_id)


def name_of(namespace: Sequence[str], key: str) -> str:
    return json.dumps([*namespace, key], ensure_ascii=False)


def places(namespace: Sequence[str]) -> dict[str, str]:
    """As an object, so that a prefix is contained in it."""
    return {str(place): label for place, label in enumerate(namespace)}


def is_item(cell: Mapping[str, Any]) -> bool:
    return cell["visibility"] == "private" and {"openmemo_key", "namespace", "value"} <= cell["metadata"].keys()


def fields_of(cell: Mapping[str, Any]) -> dict[str, Any]:
    *namespace, key = json.loads(cell["metadata"]["openmemo_key"])
    times = {name: datetime.fromisoformat(cell[name].replace("Z", "+00:00")) for name in ("created_at", "updated_at")}
    return {"namespace": tuple(namespace), "key": key, "value": json.loads(cell["metadata"]["value"]), **times}


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


def starts_with(namespace: Sequence[str], pattern: Sequence[str]) -> bool:
    return len(pattern) <= len(namespace) and all(a in ("*", b) for a, b in zip(pattern, namespace, strict=False))


def matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    return all(
        compared(value, name, operand)
        if name.startswith("$")
        else isinstance(value, dict) and matches(value.get(name), operand)
        for name, operand in wanted.items()
    )


def compared(value: Any, name: str, other: Any) -> bool:
    if name not in OPERATORS:
        raise invalid("filter", f"There is no operator {name}. There are: {', '.join(OPERATORS)}.")
    with suppress(TypeError, ValueError):  # LangGraph's own store orders numbers, and texts that spell them.
        value, other = (value, other) if name in ("$eq", "$ne") else (float(value), float(other))
    try:
        return OPERATORS[name](value, other)
    except TypeError:
        return False
