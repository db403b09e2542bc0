"""Recall as callers ask for it: with filters, and within a budget."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from governance import access
from governance.actors import Actor
from memory.cells import reads
from memory.context.block import count_tokens
from memory.context.budget import Loaded, load, whole
from memory.contradictions.records import with_conflicts
from memory.recall.scope import Scope
from memory.recall.search import search


@dataclass(frozen=True)
class Recalled:
    results: list[Loaded]
    degradations: list[str]


def recall(
    actor: Actor,
    query: str,
    *,
    top_k: int = 10,
    scene: str = "",
    tags: Collection[str] = (),
    prefer_scene: str = "",
    budget: int | None = None,
    as_of: datetime | None = None,
    rerank: bool = False,
    within: Q | None = None,
) -> Recalled:
    scope = Scope(actor, filters(actor, scene, tags) & (within or Q()), as_of)
    found = search(scope, query, top_k, prefer_scene=prefer_scene, rerank=rerank)
    hits = found.hits if as_of else with_conflicts(actor, found.hits)
    if budget is None:
        return Recalled(list(map(whole, hits)), found.degradations)
    return Recalled(load(hits, budget, lambda each: count_tokens(each.text)), found.degradations)


def filters(actor: Actor, scene: str, tags: Collection[str]) -> Q:
    access.require_projects(actor, tags)
    return reads.in_scene(scene) & reads.with_tags(tags)
