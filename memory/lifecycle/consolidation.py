"""Folding a reworded duplicate into its original. Similarity nominates the pair, and the judge decides."""

from contextlib import suppress

import numpy as np
from django.db import transaction

from governance.actors import Actor
from governance.errors import Stale
from governance.models import Principal
from governance.text import canonical_json
from memory.cells import reinforcement, store
from memory.domain.passages import PASSAGE_BYTES
from memory.domain.state import CellType, Status
from memory.judge import DUPLICATE, Judgement, compare
from memory.judge.cache import sentence_vectors
from memory.models import Cell
from memory.models.cells import CellQuerySet

LOOKED_AT = 500
JUDGED_AT_MOST = 50
ALIKE = 0.75
SURE = 0.9
# Cells that differ in any of these serve different purposes, whatever they say.
PLACE = (
    "owner_id",
    "end_user_id",
    "collection_id",
    "cell_type",
    "scene_id",
    "tags",
    "paths",
    "visibility",
    "expires_at",
    "priority",
    "anchors",
    "metadata",
)


def _may_fold(a: Cell, b: Cell) -> bool:
    plain = all(cell.is_intact and not cell.is_locked and cell.cell_type != CellType.CONVERSATION for cell in (a, b))
    short = max(len(a.content), len(b.content)) <= PASSAGE_BYTES
    same_place = all(canonical_json(getattr(a, name)) == canonical_json(getattr(b, name)) for name in PLACE)
    return plain and short and same_place


def is_repeat(a: Cell, b: Cell, judgement: Judgement) -> bool:
    return _may_fold(a, b) and judgement.verdict == DUPLICATE and judgement.score >= SURE


def fold(*, actor: Actor, a: Cell, b: Cell) -> Cell | None:
    """Merge the newer cell into the older and return it; None if a person wrote it or either has changed.

    The older stays as it is, since repetition adds no trust.
    """
    with suppress(Stale), transaction.atomic():
        original, repeat = store.lock_both(a, b)
        if not repeat.versions.filter(actor__kind=Principal.Kind.PERSON).exists():
            store.supersede(actor, repeat, original, "It says the same as an earlier entry.", change_name="merged")
            first = repeat.versions.get(number=1)
            reinforcement.record_duplicate_write(
                Actor(first.actor, session_id=first.session_id, end_user=repeat.end_user), original, first.created_at
            )
            reinforcement.note_restated(original, repeat.last_observed_at)
            return repeat
    return None


def consolidate(*, actor: Actor, cells: CellQuerySet) -> int:
    """Fold duplicates among the newest of `cells`, and return how many. Raises ModelUnavailable."""
    newest = [cell for cell in cells.live().with_related().order_by("-sequence")[:LOOKED_AT] if _may_fold(cell, cell)]
    vectors = sentence_vectors([cell.content for cell in newest])
    cosines = np.triu(vectors @ vectors.T, 1)
    pairs = sorted(zip(*np.nonzero(cosines > ALIKE), strict=True), key=lambda pair: -cosines[pair])
    folded = 0
    for a, b in [(newest[i], newest[j]) for i, j in pairs if _may_fold(newest[i], newest[j])][:JUDGED_AT_MOST]:
        if a.status == b.status == Status.ACTIVE and is_repeat(a, b, compare(a.content, b.content)):
            folded += bool(fold(actor=actor, a=a, b=b))
    return folded
