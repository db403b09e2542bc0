"""Cells as JSON. Plain functions, because every recall pays for this; `api.serializers.outputs` describes it."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.utils import timezone

from governance import tags
from memory.context.budget import Loaded
from memory.context.reconstruct import Story
from memory.context.summaries import VisibleSummary
from memory.domain.state import FIELDS, OF_RULES, PLACE, CellState
from memory.judge import Judgement
from memory.models import Cell, CellVersion
from memory.rules.holds import Finding
from memory.storage.anchors import present_staleness
from memory.storage.citations import citation_of
from openmemo.rules.outline import Layout


def present_state(state: CellState) -> dict[str, Any]:
    return {name: getattr(state, name) for name in FIELDS if name != "end_user"} | {
        "user_id": state.end_user and state.end_user.user_id,
        "scene": state.scene or None,
        "tags": tags.to_mapping(state.tags),
        "paths": list(state.paths),
        **{name: list(getattr(state, name)) for name in OF_RULES},
        **present_layout(state.layout),
        "anchors": [{name: anchor[name] for name in PLACE} for anchor in state.anchors],
    }


def present_layout(layout: Layout | None) -> dict[str, Any]:
    return {"section": list(layout.section) if layout else [], "layout": layout and layout._asdict()}


def present_cell(cell: Cell, as_of: datetime | None = None) -> dict[str, Any]:
    return {
        "id": cell.id,
        **present_state(cell.state),
        "status": cell.status_at(as_of or timezone.now()),
        "owner": cell.owner.name,
        "owner_kind": cell.owner.kind,
        "stage": cell.stage,
        "success_rate": cell.success_rate,
        "content_hash": cell.content_hash,
        "version": cell.version,
        "created_at": cell.created_at,
        "updated_at": cell.updated_at,
        **present_staleness(cell),
        **({"scope_note": cell.scope_note} if cell.scope_note else {}),
    }


def present_memory(loaded: Loaded, as_of: datetime | None = None, among: Collection[str] = ()) -> dict[str, Any]:
    """Present a recalled cell. If it is in several projects, one of `among` is named."""
    hit = loaded.hit
    return present_cell(hit.cell, as_of) | {
        "content": loaded.text,
        "layer": loaded.layer,
        "score": round(hit.score, 4),
        "why": hit.why,
        "conflicts": hit.conflicts,
        "project": min(tags.values(hit.cell.tags, "project"), key=lambda name: name not in among, default=None),
        "producer": hit.cell.owner.name,
        "citation": citation_of(hit.cell),
    }


def present_summary(shown: VisibleSummary) -> dict[str, Any]:
    summary = shown.summary
    lines = [{"text": text, "cell_id": cell.id, "version": cell.version} for cell, text in shown.lines]
    return {
        "id": summary.id,
        "level": summary.level,
        "title": summary.title,
        "owner": summary.owner.name,
        "user_id": summary.end_user and summary.end_user.user_id,
        "lines": lines,
    }


def present_story(story: Story) -> dict[str, Any]:
    events = [
        {
            "number": event.number,
            "cell_id": event.cell.id,
            "version": event.cell.version,
            "at": event.at,
            "text": event.text,
            "superseded": event.superseded,
            "ended_at": event.cell.ended_at,
            "superseded_by": event.successor and event.successor.number,
            "conflicts_with": sorted(other.number for other in event.rivals),
        }
        for event in story.events
    ]
    return {
        "narrative": story.text,
        "sources": story.sources,
        "events": events,
        "confidence": round(story.confidence, 4),
        "degraded": bool(story.degradations),
    }


def present_version(version: CellVersion) -> dict[str, Any]:
    return {
        "version": version.number,
        **present_state(version.as_cell().state),
        "change": version.change,
        "actor": version.actor.name,
        "actor_kind": version.actor.kind,
        "session_id": version.session_id or None,
        "reason": version.payload.reason,
        "review_id": version.review_id,
        "hash": version.hash,
        "previous_hash": version.previous_hash or None,
        "created_at": version.created_at,
    }


def present_judgement(judgement: Judgement) -> dict[str, Any]:
    return {
        "verdict": judgement.verdict,
        "score": round(judgement.score, 4),
        "reasons": judgement.reasons,
        "judged": judgement.judged,
        "marks": {"a": judgement.marks_a, "b": judgement.marks_b},
    }


def present_finding(finding: Finding) -> dict[str, Any]:
    judged = present_judgement(finding.judgement) if finding.judgement else {"verdict": None, "reasons": []}
    return present_cell(finding.rule) | judged | {"cause": finding.cause or None}
