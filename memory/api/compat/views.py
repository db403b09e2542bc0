"""The routes of the `openmemo` 0.19 client, over the same keys and services as the native ones."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from governance import constitution, deadlines, keys
from governance.access import readable
from governance.actors import Actor
from governance.api.base import KeyView
from governance.api.fields import Input
from governance.constitution import MAX_BUDGET
from governance.errors import Forbidden, NotFound
from governance.models import Agent, Key
from memory.api import stats
from memory.api.compat import serializers
from memory.api.readable_counts import count_readable
from memory.api.serializers.inputs import MAX_SOURCES
from memory.cells import edits, expiry
from memory.cells.writes import Draft, write_cell
from memory.context import receipts
from memory.context.budget import Loaded, cells_of
from memory.context.budgeted_recall import recall
from memory.context.reconstruct import Story, reconstruct
from memory.domain.token_count import count_tokens
from memory.inference.errors import JudgeUnavailable, ModelUnavailable
from memory.lifecycle import forgetting
from memory.lifecycle.consolidation import consolidate
from memory.models import Cell
from memory.presenters import present_story
from memory.rules.delivery import Delivery, deliver
from openmemo.rules.block import ending_note, marked, notes_of, rules_section


class CompatView(KeyView):
    schema = None

    def read_search(self, shape: type[serializers.Search], limit: int) -> dict[str, Any]:
        data = self.read(shape)
        return data | {"top_k": data.pop("limit", None) or data.pop("top_k", limit)}


def _present_hit(loaded: Loaded) -> dict[str, Any]:
    return {
        "content": marked(loaded.text, loaded.hit.cell.stale_note or ending_note(vars(loaded.hit.cell))),
        "score": round(loaded.hit.score, 4),
        "cell_id": loaded.hit.cell.id,
    }


class Write(CompatView):
    def post(self, request: Request) -> Response:
        fields = self.read(serializers.Write)
        if types := [fields.pop(name) for name in ("type", "memory_type", "cell_type") if name in fields]:
            fields["cell_type"] = types[0]
        if "scope" in fields:
            fields["visibility"] = serializers.VISIBILITY_OF_SCOPE[fields.pop("scope")]
        key = fields.pop("idempotency_key", None)
        outcome = write_cell(actor=self.actor, draft=Draft(fields, idempotency_key=key))
        reply = {"memory_id": outcome.cell.id if outcome.cell else "", "status": "stored", "outcome": outcome.name}
        return Response(reply | ({"message": outcome.message} if outcome.message else {}), 201)


class Search(CompatView):
    def post(self, request: Request) -> Response:
        data = self.read_search(serializers.Search, 10)
        recalled = recall(self.viewpoint, **data)
        receipts.record(self.actor, "recall", cells_of(recalled.results))
        return Response({"results": list(map(_present_hit, recalled.results)), "degraded": bool(recalled.degradations)})


class Recall(CompatView):
    def post(self, request: Request) -> Response:
        data = self.read_search(serializers.Recall, 5)
        mode, delivery = data.pop("mode"), deliver(self.viewpoint, text=data["query"])
        if mode == "narrative":
            return Response(self.narrative(data, delivery))
        entries = self.entries(data, delivery)
        return Response({"context": entries if mode == "raw" else [entry["content"] for entry in entries]})

    def entries(self, data: dict[str, Any], delivery: Delivery) -> list[dict[str, Any]]:
        """The rules that apply come first, and beyond the limit."""
        rules = [
            {"content": marked(rule.content, notes_of(rule)), "score": 1, "cell_id": rule.id, "source": "rule"}
            for rule in delivery.rules
        ]
        if "budget" in data:
            data["budget"] -= sum(count_tokens(rule.content) for rule in delivery.rules)
        try:
            with deadlines.for_memories():
                results = recall(self.viewpoint, **data, within=delivery.memories).results if data["query"] else []
        except Exception as error:
            if not deadlines.ran_out(error):
                raise
            results = []
        receipts.record(self.actor, "context", cells_of(results), delivery.rules, context=delivery.tags)
        return rules + [_present_hit(loaded) | {"source": "memory"} for loaded in results]

    def narrative(self, data: dict[str, Any], delivery: Delivery) -> dict[str, Any]:
        rules, story = rules_section(delivery.rules), Story([], 0, [])
        limit = min(data["top_k"], MAX_SOURCES) if data["query"] else 0
        scenes = {name: data[name] for name in ("scene", "prefer_scene")}
        while limit:
            draft = reconstruct(self.viewpoint, data["query"], max_sources=limit, within=delivery.memories, **scenes)
            fits = count_tokens(rules + draft.text) <= data.get("budget", MAX_BUDGET)
            story, limit = (draft, 0) if fits else (story, limit // 2)
        receipts.record(self.actor, "context", story.cells, delivery.rules, context=delivery.tags)
        return {
            "memory_story": rules + (story.text if story.events else ""),
            "sources": [rule.id for rule in delivery.rules] + story.sources,
            "confidence": round(story.confidence, 4),
        }


class AgentContext(Recall):
    def post(self, request: Request) -> Response:
        data = self.read_search(serializers.Recall, 3)
        del data["mode"]
        entries = self.entries(data, deliver(self.viewpoint, text=data["query"]))
        return Response({"memory_context": [entry["content"] for entry in entries]})


class Reconstruct(CompatView):
    def post(self, request: Request) -> Response:
        data = self.read(serializers.Reconstruct)
        story = reconstruct(self.viewpoint, **data)
        receipts.record(self.actor, "reconstruct", story.cells)
        return Response({"query": data["query"], **present_story(story)})


class Scenes(stats.Scenes):
    schema = None


class Delete(CompatView):
    def delete(self, request: Request, id: str) -> Response:
        self.read(Input)
        try:
            cell_id = UUID(id)
        except ValueError:
            raise NotFound("There is no such cell.") from None
        edits.delete_cell(actor=self.deleter(cell_id), cell_id=cell_id)
        return Response({"deleted": True})

    def deleter(self, cell_id: UUID) -> Actor:
        """That client names no agent here, so an any-agent key acts as the owner, if it could have named it."""
        owner = Agent.objects.filter(pk__in=Cell.objects.filter(pk=cell_id).values("owner")).first()
        if owner and self.key.kind == Key.Kind.ANY_AGENT and not self.named_agent:
            with suppress(Forbidden):
                return keys.acting_as(self.key, owner.name)
        return self.actor


class Maintain(CompatView):
    def post(self, request: Request) -> Response:
        operation = self.read(serializers.Maintain)["operation"]
        self.actor.require_writer()
        own = Cell.objects.filter(readable(self.actor), owner=self.actor.principal)
        counts: dict[str, Any]
        if operation == "cleanup":
            counts = {"expired": expiry.record_expiries(own)}
        elif operation == "decay":
            counts = {"decayed": forgetting.forget(own)}
        else:
            try:
                counts = {"merged": consolidate(actor=self.actor, cells=own)}
            except ModelUnavailable as error:
                raise JudgeUnavailable(error) from error
        return Response({"operation": operation, "total_cells": own.live().count(), **counts})


class Stats(CompatView):
    def get(self, request: Request) -> Response:
        self.read_query()
        counts = count_readable(self.viewpoint)
        return Response(counts | {"notes": counts["cells"]})


class Constitution(CompatView):
    def get(self, request: Request) -> Response:
        self.read_query()
        policy = constitution.current().policy
        order, conflicts = policy["priority"]["order"], policy["conflicts"]
        return Response({"memory_priority": order, "recall_mode": "kv", "conflict_policy": conflicts})
