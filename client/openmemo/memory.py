"""The SDK."""

from __future__ import annotations

import builtins
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from openmemo.end_users import EndUsers
from openmemo.enforcing import Enforcing
from openmemo.errors import invalid
from openmemo.governed import notice
from openmemo.replies import Across, Cell, Handoff, Hit, Tags, Version
from openmemo.rulebook import Rule
from openmemo.rules.block import ending_note, marked, rules_section
from openmemo.sending import cell_path
from openmemo.tagging import tag_list, tag_map
from openmemo.tiers import Tiers
from openmemo.writing import Writing

MODES = ("kv", "raw", "narrative")


def told(cell: Cell) -> str:
    return marked(cell["content"], cell.get("stale_note") or ending_note(cell))


class Memory(Tiers, Writing, Enforcing, EndUsers):
    """An agent's memory, and the rules that bind it. Safe to share among threads."""

    def search(
        self,
        query: str,
        agent_id: str | None = None,
        top_k: int = 10,
        *,
        scene: str | None = None,
        prefer_scene: str | None = None,
        tags: Tags = (),
        metadata: dict[str, Any] | None = None,
        budget: int | None = None,
        as_of: datetime | str | None = None,
        rerank: bool = False,
        limit: int | None = None,
        dormant: bool = False,
        tier: str | None = None,
        user_id: str | None = None,
    ) -> builtins.list[Hit]:
        """Return the memories that match a query, best first. No rules are added: `context` does that."""
        filters = {"scene": scene, "tags": tag_map(tags), "metadata": metadata, "as_of": as_of}
        filters["project"] = None if "project" in tag_map(tags) else self.project
        ranking = {"top_k": limit or top_k, "prefer_scene": prefer_scene, "budget": budget, "rerank": rerank}
        found = self.using(user_id=user_id).ask(
            "recall", agent_id, query=query, dormant=dormant, tier=tier, **filters, **ranking
        )["results"]
        return [hit | {"cell_id": hit["id"]} for hit in found]

    def search_projects(
        self, query: str, projects: Sequence[str], top_k: int = 10, *, agent_id: str | None = None
    ) -> Across:
        """Search several projects in one ranking. Those that the key does not reach are in `denied_projects`."""
        named = [projects] if isinstance(projects, str) else [*projects]
        return self.ask("recall", agent_id, query=query, projects=named, top_k=top_k)

    def recall(
        self,
        query: str,
        agent_id: str | None = None,
        scene: str | None = None,
        top_k: int = 10,
        budget: int | None = 2000,
        **options: Any,
    ) -> builtins.list[Hit]:
        """As `search`, within a budget of tokens."""
        return self.search(query, agent_id, top_k, scene=scene, budget=budget, **options)

    def summaries(self, level: int = 0, agent_id: str | None = None) -> builtins.list[dict[str, Any]]:
        """Return the agent's profile (0), categories (1) or episodes (2). Each of their `lines` cites its cell."""
        return [*self.pages("summaries", agent_id, None, level=level)]

    def recall_context(
        self,
        query: str,
        scene: str | None = None,
        agent_id: str | None = None,
        limit: int = 5,
        mode: str = "kv",
        budget: int | None = None,
        *,
        user_id: str | None = None,
    ) -> dict[str, Any]:
        """`{"context": [text]}`: the rules that apply, and then up to `limit` memories, preferring `scene`."""
        if mode not in MODES:
            raise invalid("mode", f"Must be one of: {', '.join(MODES)}.")
        narrating = mode == "narrative"
        found = self.using(user_id=user_id).context(
            query, budget=0 if narrating else budget, prefer_scene=scene, agent_id=agent_id
        )
        stale = {"stale": True, "warning": found["warning"]} if found["stale"] else {}
        if narrating:
            story = {} if stale else self.using(user_id=user_id).reconstruct(query, agent_id, max_sources=limit)
            text = found["block"] if stale else rules_section(list(map(Rule.of, found["rules"]))) + story["narrative"]
            sources = [rule["id"] for rule in found["rules"]] + story.get("sources", [])
            return {"memory_story": text, "sources": sources, "confidence": story.get("confidence", 0)} | stale
        entries = [{"content": notice(found["warning"]).strip(), "score": 1, "source": "warning"}] if stale else []
        for rule in found["rules"]:
            entries.append({"content": told(rule), "score": 1, "source": "rule", "cell_id": rule["id"]})
        for hit in found["memories"][:limit]:
            entries.append({"content": told(hit), "score": hit["score"], "source": "memory", "cell_id": hit["id"]})
        return {"context": entries if mode == "raw" else [entry["content"] for entry in entries]} | stale

    def reconstruct(
        self,
        query: str,
        agent_id: str | None = None,
        max_sources: int = 10,
        *,
        scene: str | None = None,
        user_id: str | None = None,
    ) -> dict[str, Any]:
        """Return a `narrative` of the memories about a query, in order of time, with its `sources`."""
        options: dict[str, Any] = {"max_sources": max_sources, "scene": scene, "project": self.project}
        return self.using(user_id=user_id).ask("reconstruct", agent_id, query=query, **options)

    def get(self, cell_id: str, *, agent_id: str | None = None, user_id: str | None = None) -> Cell:
        """Return a cell by its id. Raises NotFound."""
        return self.using(user_id=user_id).fetch(cell_path(cell_id), agent_id)

    def history(
        self, cell_id: str, *, agent_id: str | None = None, user_id: str | None = None
    ) -> builtins.list[Version]:
        """Return a cell's versions, oldest first."""
        return [*self.using(user_id=user_id).pages(cell_path(cell_id, "versions"), agent_id, None)]

    def list(
        self,
        *,
        collection: str | None = None,
        scene: str | None = None,
        tags: Tags = (),
        metadata: dict[str, Any] | None = None,
        mandatory: bool | None = None,
        status: str | None = None,
        limit: int | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> builtins.list[Cell]:
        """Return cells in the order written. Every filter is exact, and needs no model."""
        filters = {"collection": collection, "scene": scene, "mandatory": mandatory, "status": status}
        contained = json.dumps(metadata) if metadata else None
        return [
            *self.using(user_id=user_id).pages(
                "cells", agent_id, limit, **filters, tag=tag_list(tags), metadata=contained
            )
        ]

    def handoffs(self, *, run: str | None = None, agent_id: str | None = None) -> builtins.list[Handoff]:
        """Return the handoffs left for this agent, newest first."""
        return [*self.pages("handoffs", agent_id, None, run=run, project=self.project)][::-1]

    def receipts(self, *, limit: int | None = None, agent_id: str | None = None) -> builtins.list[dict[str, Any]]:
        """Return what this agent was given, oldest first; in this session only, if there is one."""
        return [*self.pages("receipts", agent_id, limit)]

    def reviews(self, status: str | None = None, *, agent_id: str | None = None) -> builtins.list[dict[str, Any]]:
        """Return what became of this agent's requests. One that was rejected has the reviewer's `note`."""
        return [*self.pages("reviews", agent_id, None, status=status)]

    def scenes(self, agent_id: str | None = None) -> builtins.list[str]:
        """Return the names of the scenes that have cells this agent can read."""
        return self.fetch("scenes", agent_id)["scenes"]

    def stats(self, agent_id: str | None = None) -> dict[str, Any]:
        """Count the cells, rules and scenes that this agent can read, and what waits for review."""
        counts = self.fetch("stats", agent_id)
        return counts | {"notes": counts["cells"]}
