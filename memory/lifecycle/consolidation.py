"""Folding a reworded duplicate into its original. Similarity nominates the pair, and the judge decides."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from django.db import transaction

from governance.actors import Actor
from governance.errors import Stale
from memory.cells import store
from memory.cells.state import CellType, Status
from memory.judge import compare
from memory.judge.models import sentence_vectors
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.recall.passages import PASSAGE_BYTES

LOOKED_AT = 500
JUDGED_AT_MOST = 50
ALIKE = 0.75
# Cells that differ in any of these serve different purposes, whatever they say.
PLACE = ("owner_id", "collection_id", "cell_type", "scene_id", "tags", "paths", "visibility", "expires_at", "priority")


def may_fold(a: Cell, b: Cell) -> bool:
    plain = all(not each.is_locked and each.cell_type != CellType.CONVERSATION for each in (a, b))
    short = max(len(a.content), len(b.content)) <= PASSAGE_BYTES
    return plain and short and a.metadata == b.metadata and all(getattr(a, name) == getattr(b, name) for name in PLACE)


def fold(*, actor: Actor, a: Cell, b: Cell) -> Cell | None:
    """The older stays as it is, since repetition adds no trust. Returns the other, unless either has changed."""
    original, repeat = sorted((a, b), key=lambda cell: cell.sequence)
    with suppress(Stale), transaction.atomic():
        store.lock(original)
        store.lock(repeat)
        state = replace(repeat.state, status=Status.SUPERSEDED, superseded_by=original.id)
        store.change(store.Step(actor, repeat, state, "merged", "It says the same as an earlier entry."))
        return repeat
    return None


def consolidate(*, actor: Actor, cells: CellQuerySet) -> int:
    """Among the newest of `cells`. Raises ModelUnavailable."""
    newest = [cell for cell in cells.live().whole().order_by("-sequence")[:LOOKED_AT] if may_fold(cell, cell)]
    vectors = sentence_vectors([cell.content for cell in newest])
    cosines = np.triu(vectors @ vectors.T, 1)
    pairs = sorted(zip(*np.nonzero(cosines > ALIKE), strict=True), key=lambda pair: -cosines[pair])
    folded = 0
    for a, b in [(newest[i], newest[j]) for i, j in pairs if may_fold(newest[i], newest[j])][:JUDGED_AT_MOST]:
        if a.status == b.status == Status.ACTIVE and compare(a.content, b.content).verdict == "duplicate":
            folded += bool(fold(actor=actor, a=a, b=b))
    return folded
