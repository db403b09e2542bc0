"""The worker's look at each cell that has changed."""

from collections import Counter

from django.db import transaction
from django.db.models import Q

from governance import schedules
from governance.actors import Actor
from governance.locks import hold_lock
from memory import jobs
from memory.lifecycle import forgetting, pyramid
from memory.models import Cell, Placement, Scene, Untended
from memory.recall.scope import Scope
from memory.recall.search import search
from memory.rules.delivery import compatible_with_tags

STEP = 25
NEIGHBOURS, CLOSE, AGREEMENT = 5, 0.4, 2 / 3


def waiting() -> int:
    return Untended.objects.count()


def tend() -> int:
    """Restage a batch of changed cells, place them in the pyramid, and return how many were taken."""
    if not (queued := dict(Untended.objects.order_by("pk").values_list("pk", "cell")[:STEP])):
        return 0
    # The models run before any lock is taken.
    placed = set(Placement.objects.filter(cell__in=queued.values()).values_list("cell", "version"))
    queued_cells = Cell.objects.with_related().filter(pk__in=queued.values())
    changed = [cell for cell in queued_cells if (cell.id, cell.version) not in placed]
    owners = {cell.owner_id for cell in changed}
    with_scenes = set(Scene.objects.filter(owner__in=owners).values_list("owner", flat=True).distinct())
    scenes = {cell.id: _scene_for(cell) for cell in changed if cell.owner_id in with_scenes}
    with transaction.atomic():
        hold_lock(pyramid.LOCK)
        left = Untended.objects.filter(pk__in=queued)
        forgetting.restage(cells := forgetting.lock_cells(list(left.values_list("cell", flat=True))))
        for cell in cells:
            pyramid.place(cell, scenes.get(cell.id))
        left.delete()
        schedules.wake(jobs.SUMMARISE)
    schedules.note("scenes suggested", [cell.id for cell in cells if scenes.get(cell.id)])
    return len(queued)


def _scene_for(cell: Cell) -> Scene | None:
    """Return the scene that its owner's most similar cells agree on."""
    if cell.scene or not pyramid.is_summarisable(cell):
        return None
    among = Q(owner=cell.owner_id, end_user=cell.end_user_id, scene__isnull=False) & compatible_with_tags(cell.tags)
    hits = search(Scope(Actor(cell.owner, end_user=cell.end_user), among), cell.content, NEIGHBOURS).hits
    votes: Counter[Scene | None] = Counter()
    for hit in (hit for hit in hits if hit.score >= CLOSE):
        votes[hit.cell.scene] += round(hit.score * 100)
    return next((scene for scene, count in votes.items() if count >= AGREEMENT * votes.total()), None)
