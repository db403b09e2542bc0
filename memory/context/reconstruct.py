"""Reconstruct: what memory says about a query, in order of time, quoted from its sources."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations, pairwise
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet

from governance.actors import Actor
from memory.cells.contradictions import is_claim, rivals_of
from memory.cells.memories_section import escape_section_tags
from memory.cells.pairs import can_conflict
from memory.context.budgeted_recall import filters
from memory.domain import short_forms
from memory.domain.state import Status
from memory.inference.errors import ModelUnavailable
from memory.judge import compare
from memory.judge.cache import sentence_vectors
from memory.models import Cell, CellVersion
from memory.recall.hits import Hit
from memory.recall.scope import Scope
from memory.recall.timeline import search_in_time
from memory.rules.holds import accepted_beside
from memory.storage import reads

EARLIER_TEXTS = 3  # For each source.
PAIRS_JUDGED = 6
SHARE_OF_BEST = 0.4  # In order of time, nothing would show that a source is a weak match.
NO_JUDGE = "The judge is unavailable, so conflicts may be unmarked."


@dataclass(eq=False)
class Event:
    cell: Cell
    at: datetime
    text: str
    number: int = 0
    superseded: bool = False
    successor: "Event | None" = None
    rivals: list["Event"] = field(default_factory=list)

    def as_line(self) -> str:
        marks = [self.cell.time_held] if self.cell.ended_at else []
        if self.superseded:
            marks.append(f"superseded by [{self.successor.number}]" if self.successor else "superseded")
        if self.rivals:
            numbers = sorted(rival.number for rival in self.rivals)
            marks.append("in conflict with " + ", ".join(f"[{number}]" for number in numbers))
        kind = "rule" if self.cell.mandatory else self.cell.cell_type
        about = "; ".join([f"{kind}, from {escape_section_tags(self.cell.owner.name)}", *marks])
        # On one line, so that no text can pass for another event.
        return f"[{self.number}] {self.at:%Y-%m-%d %H:%M} ({about}): {' '.join(escape_section_tags(self.text).split())}"


@dataclass(frozen=True)
class Story:
    events: list[Event]
    confidence: float
    degradations: list[str]

    @property
    def cells(self) -> list[Cell]:
        return [event.cell for event in self.events]

    @property
    def sources(self) -> list[UUID]:
        return list(dict.fromkeys(event.cell.id for event in self.events))

    @property
    def text(self) -> str:
        return "\n".join(event.as_line() for event in self.events) or "Nothing in memory is about this."


def reconstruct(
    actor: Actor,
    query: str,
    *,
    max_sources: int = 10,
    scene: str = "",
    prefer_scene: str = "",
    tags: Collection[str] = (),
    project: str = "",
    as_of: datetime | None = None,
    within: Q | None = None,
) -> Story:
    condition = filters(actor, scene, tags, project) & (within or Q())
    found = search_in_time(
        Scope(actor, condition, as_of), query, max_sources, only_present=True, prefer_scene=prefer_scene
    )
    hits = [hit for hit in found.hits if hit.score >= SHARE_OF_BEST * found.hits[0].score]
    present = [Event(hit.cell, hit.cell.observed_at, _excerpt(hit)) for hit in hits]
    present, replaced = _with_predecessors(reads.visible_versions(actor).filter(condition), present, as_of, max_sources)
    past = _earlier_texts(actor, present) + replaced
    degradations = found.degradations
    try:
        _mark_conflicts(present, {} if as_of else rivals_of(actor, [event.cell for event in present]))
    except ModelUnavailable:
        degradations = [*degradations, NO_JUDGE]
    events = sorted(past + present, key=lambda event: (event.at, event.cell.sequence, event.cell.version))
    for number, event in enumerate(events, 1):
        event.number = number
    return Story(events, _confidence(hits[: len(present)], present), degradations)


def _excerpt(hit: Hit) -> str:
    cell = hit.cell
    return cell.content if cell.mandatory else short_forms.essence(cell.content, focus=hit.span, wanted=hit.terms)


def _mark_conflicts(events: list[Event], known: dict[UUID, list[UUID]]) -> None:
    """Set each event's rivals: those that are known, and those that the worker may not have come to yet."""
    for event in events:
        event.rivals += [other for other in events if other.cell.id in known.get(event.cell.id, ())]
    claims = [event for event in events if is_claim(event.cell)]
    if len(claims) < 2:
        return
    vectors = dict(zip(claims, sentence_vectors([event.text for event in claims]), strict=True))
    pairs = [(a, b) for a, b in combinations(claims, 2) if can_conflict(a.cell, b.cell) and a not in b.rivals]
    for a, b in sorted(pairs, key=lambda pair: -vectors[pair[0]] @ vectors[pair[1]])[:PAIRS_JUDGED]:
        if compare(a.text, b.text).is_conflict and not accepted_beside(a.cell.content, [b.cell]):
            a.rivals.append(b)
            b.rivals.append(a)


def _earlier_texts(actor: Actor, present: list[Event]) -> list[Event]:
    """What the sources said before they were edited. This also moves an edited source to the time of its edit."""
    edited = {event.cell.id: event for event in present if event.cell.version > 1}
    versions = reads.visible_versions(actor).filter(cell__in=edited, status=Status.ACTIVE).order_by("number")
    # The first version with each text.
    texts: dict[UUID, list[CellVersion]] = {cell_id: [] for cell_id in edited}
    for version in versions:
        seen = texts[version.cell_id]
        is_new = not seen or seen[-1].payload.content != version.payload.content
        if is_new and version.is_sealed and version.number <= edited[version.cell_id].cell.version:
            seen.append(version)
    events = []
    for cell_id, firsts in texts.items():
        later = edited[cell_id]
        for old, new in list(pairwise(firsts))[::-1][:EARLIER_TEXTS]:
            if new.observed_at == old.observed_at:
                later.at = max(new.created_at, new.observed_at)
            later = Event(old.as_cell(), old.observed_at, short_forms.essence(old.payload.content), 0, True, later)
            events.append(later)
    return events


def _with_predecessors(
    versions: QuerySet[CellVersion], present: list[Event], as_of: datetime | None, limit: int
) -> tuple[list[Event], list[Event]]:
    """What the sources replaced may take the places of the weakest third of them."""
    kept = present[: limit - limit // 3]
    replaced = _predecessors(versions, kept, as_of, limit - len(kept))
    return present[: limit - len(replaced)], replaced


def _predecessors(
    versions: QuerySet[CellVersion], present: list[Event], as_of: datetime | None, limit: int
) -> list[Event]:
    """The cells that the sources replaced, and those that these replaced in turn. A folded repeat tells nothing."""
    versions = versions.filter(status=Status.ACTIVE, **{"cell__updated_at__lte": as_of} if as_of else {})
    merged = CellVersion.objects.filter(cell=OuterRef("cell"), change="merged").values("cell")
    versions = versions.exclude(cell__in=merged)
    events: list[Event] = []
    known = {event.cell.id: event for event in present}
    successors = list(known)
    while successors and len(events) < limit:
        replaced = versions.filter(cell__superseded_by__in=successors).exclude(cell__in=known)
        successors = []
        for last in replaced.order_by("cell", "-number").distinct("cell"):
            if last.is_sealed and last.cell.superseded_by_id:
                text, successor = short_forms.essence(last.payload.content), known[last.cell.superseded_by_id]
                known[last.cell_id] = Event(last.as_cell(), last.observed_at, text, 0, True, successor)
                known[last.cell_id].cell.ended_at = last.cell.ended_at
                events.append(known[last.cell_id])
                successors.append(last.cell_id)
    return events[:limit]


def _confidence(hits: list[Hit], events: list[Event]) -> float:
    """The sources' own, weighted by how well they match, halved where they conflict; never above the best match."""
    if not hits:
        return 0
    weighted = sum(
        hit.score * hit.cell.confidence / (2 if event.rivals else 1) for hit, event in zip(hits, events, strict=True)
    )
    return min(weighted / sum(hit.score for hit in hits), hits[0].score)
