"""Building the pyramid: cells make episodes, episodes categories, and categories their owner's profile."""

from collections.abc import Sequence
from datetime import UTC
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from governance import tags
from governance.locks import hold_lock
from governance.secret_detection import masked
from memory.domain import strength_formulas
from memory.domain.state import KEY, Status
from memory.lifecycle.key_sentences import Candidate, choose, key_sentence
from memory.models import Cell, Placement, Scene, Summary

Level = Summary.Level
LOCK = "pyramid"
STEP = 20
CELLS_IN_AN_EPISODE = 50
CHILDREN_READ = 30  # The latest. So a rebuild costs the same however much lies beneath.
LINES = {Level.EPISODE: 8, Level.CATEGORY: 12, Level.PROFILE: 16}


def is_summarisable(cell: Cell) -> bool:
    """Whether it may be summarised. Rules are never shortened, and a sentence would lose the mark of stale code."""
    return cell.status == Status.ACTIVE and not (cell.mandatory or cell.anchors or KEY in cell.metadata)


def place(cell: Cell, suggested: Scene | None) -> None:
    """Put a cell in its episode, or take it out, and mark the summaries outdated. The caller holds `LOCK`."""
    old = Placement.objects.filter(cell=cell).select_related("episode").first()
    if old and old.version == cell.version:
        return
    touched = [old.episode_id] if old else []
    if is_summarisable(cell):
        episode = _episode_for(cell, old.episode if old else None)
        placement = Placement(cell=cell, episode=episode, version=cell.version, suggested_scene=suggested)
        placement.save(force_insert=not old)
        touched.append(episode.id)
    elif old:
        old.delete()
    Summary.objects.filter(pk__in=touched, outdated=False).update(outdated=True)


def _episode_for(cell: Cell, present: Summary | None) -> Summary:
    """All that is in one category has the same readers."""
    reach = " ".join([cell.visibility, *sorted(tags.within(cell.tags, "audience", *tags.RESTRICTING))])
    day = None if cell.scene else cell.observed_at.astimezone(UTC).date()
    profile_id = uuid5(cell.owner_id, f"the profile of {cell.end_user_id}" if cell.end_user_id else "the profile")
    category_id = uuid5(profile_id, f"{cell.collection_id} {reach}")
    where = uuid5(category_id, str(cell.scene_id or day))
    if present and present.place == where:
        return present
    last = Summary.objects.filter(place=where).order_by("created_at").last()
    if last and last.placements.count() < CELLS_IN_AN_EPISODE:
        return last
    whose = {"owner_id": cell.owner_id, "end_user_id": cell.end_user_id}
    above = whose | {"collection_id": cell.collection_id, "reach": reach}
    parents = [
        Summary(id=profile_id, place=profile_id, level=Level.PROFILE, **whose),
        Summary(id=category_id, place=category_id, level=Level.CATEGORY, parent_id=profile_id, **above),
    ]
    Summary.objects.bulk_create(parents, ignore_conflicts=True)
    return Summary.objects.create(
        place=where, level=Level.EPISODE, parent_id=category_id, scene_id=cell.scene_id, day=day, **above
    )


def waiting() -> int:
    return Summary.objects.filter(outdated=True).count()


@transaction.atomic
def rebuild() -> int:
    """Rebuild a batch of outdated summaries, from the bottom up and one level at a time. Returns how many."""
    hold_lock(LOCK)
    found = list(Summary.objects.filter(outdated=True).order_by("-level")[:STEP])
    level = [summary for summary in found if summary.level == found[0].level]
    for summary in level:
        summary.size, candidates = _size_and_candidates(summary)
        Summary.objects.filter(pk__in=filter(None, [summary.parent_id])).update(outdated=True)
        if summary.size:
            chosen = choose(candidates, LINES[Level(summary.level)])
            summary.lines = [[str(line.cell_id), line.version, *line.span] for line in chosen]
            summary.outdated, summary.updated_at = False, timezone.now()
            summary.save()
        else:
            summary.delete()
    return len(level)


def _size_and_candidates(summary: Summary) -> tuple[int, list[Candidate]]:
    if summary.level == Level.EPISODE:
        cells = list(Cell.objects.filter(placement__episode=summary).order_by("sequence"))
        return len(cells), _candidates_in(cells)
    latest = summary.children.order_by("-updated_at")[:CHILDREN_READ]
    cited = {UUID(line[0]) for child in latest for line in child.lines}
    size = summary.children.aggregate(size=Sum("size"))["size"] or 0
    return size, _candidates_in(list(Cell.objects.filter(pk__in=cited).order_by("sequence")))


def _candidates_in(cells: Sequence[Cell]) -> list[Candidate]:
    return [
        Candidate(
            cell.id,
            cell.version,
            span := key_sentence(cell.content),
            masked(cell.content[slice(*span)]),
            strength_formulas.proven(cell.importance, cell.successes, cell.failures),
        )
        for cell in cells
        if is_summarisable(cell) and cell.is_intact
    ]
