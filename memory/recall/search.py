"""Recall: keywords and vectors, fused by score."""

from dataclasses import dataclass

import numpy as np

from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.recall.measuring import measure
from memory.recall.tokens import term_id, terms

MOST_TERMS = 32
K1, B = 1.2, 0.75


@dataclass(frozen=True)
class Hit:
    cell: Cell
    score: float
    why: list[str]


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    degraded: bool


def search(cells: CellQuerySet, query: str, top_k: int) -> Found:
    words = list(dict.fromkeys(terms(query, query=True)))[:MOST_TERMS]
    try:
        model = embedder()
        space, vector = model.space, model.queries([query])[0]
    except ModelUnavailable:
        space, vector = 0, None
    found = measure(cells, [term_id(word) for word in words], space, vector)
    if not len(found.sequence):
        return Found([], vector is None)
    frequency = (found.counts > 0).sum(axis=0)
    rarity = np.log(1 + (len(found.sequence) - frequency + 0.5) / (frequency + 0.5))
    norm = K1 * (1 - B + B * found.length / max(found.length.mean(), 1))
    keywords = (found.counts * (K1 + 1) / (found.counts + norm[:, None])) @ rarity
    meaning = np.nan_to_num(found.cosine)
    score = np.sum([(each - each.mean()) / (each.std() or 1) for each in (keywords, meaning)], axis=0)
    best: dict[int, int] = {}
    for row in np.argsort(-score):
        if len(best) < top_k and (keywords[row] or meaning[row]):
            best.setdefault(int(found.sequence[row]), row)
    by_sequence = {cell.sequence: cell for cell in cells.whole().filter(sequence__in=best)}
    hits = [
        Hit(
            by_sequence[sequence],
            float(score[row]),
            [f"keywords {keywords[row]:.2f}", f"meaning {meaning[row]:.2f}"],
        )
        for sequence, row in best.items()
        if sequence in by_sequence
    ]
    return Found(hits, vector is None)
