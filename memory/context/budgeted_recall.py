"""Recall as callers ask for it: with filters, and within a budget."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from governance import access
from governance.actors import Actor
from governance.tags import make, parse, values
from memory.cells.contradictions import with_conflicts
from memory.context.budget import Loaded, load, whole
from memory.domain.state import TIER
from memory.domain.token_count import count_tokens
from memory.models.cells import AWAKE
from memory.recall.scope import Scope
from memory.recall.timeline import search_in_time
from memory.rules.delivery import compatible_with_tags
from memory.storage import anchors, reads


@dataclass(frozen=True)
class Recalled:
    results: list[Loaded]
    degradations: list[str]
    denied: Sequence[str] = ()


def recall(
    actor: Actor,
    query: str,
    *,
    top_k: int = 10,
    scene: str = "",
    tags: Collection[str] = (),
    project: str = "",
    metadata: Mapping[str, Any] | None = None,
    prefer_scene: str = "",
    budget: int | None = None,
    as_of: datetime | None = None,
    rerank: bool = False,
    within: Q | None = None,
    dormant: bool = False,
    projects: Collection[str] = (),
    tier: str = "",
) -> Recalled:
    metadata = {**(metadata or {}), TIER: reads.TIERS[tier]} if tier else metadata
    wanted = values(parse((f"project:{name}" for name in projects), "projects"), "project")
    denied = [name for name in wanted if actor.projects and name not in actor.projects]
    if wanted and denied == wanted:
        return Recalled([], [], denied)
    tags = [*tags, *(f"project:{name}" for name in wanted if name not in denied)]
    conditions = filters(actor, scene, tags, project) & reads.with_metadata(metadata, as_of) & (within or Q())
    here = values([make("project", project, "project")] if project.strip() else tags, "project")
    scope = Scope(actor, conditions if dormant or as_of else conditions & AWAKE, as_of, projects=here)
    found = search_in_time(scope, query, top_k, prefer_scene=prefer_scene, rerank=rerank)
    hits = found.hits if as_of else with_conflicts(actor, found.hits)
    anchors.mark_and_queue_stale(actor, [] if as_of else [hit.cell for hit in hits])
    if budget is None:
        return Recalled(list(map(whole, hits)), found.degradations, denied)
    return Recalled(load(hits, budget, lambda loaded: count_tokens(loaded.text)), found.degradations, denied)


def filters(actor: Actor, scene: str, tags: Collection[str], project: str) -> Q:
    here = [make("project", project, "project")] if project.strip() else []
    access.require_projects(actor, [*tags, *here])
    return reads.in_scene(scene) & reads.with_tags(tags) & compatible_with_tags(here)
