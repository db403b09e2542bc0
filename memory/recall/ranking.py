"""From passages to an order of cells: scene context, then the constitution's nudges. No database."""

from dataclasses import dataclass

import numpy as np

from governance.constitution import Constitution
from memory.domain import strength_formulas
from memory.domain.state import CellType
from memory.recall.measures import Column, Gathered, Rows
from memory.recall.relevance import Relevance

# What a cell takes from those at these distances in its scene. An answer follows its question.
NEIGHBOURS = {-2: 0.1, -1: 0.25, 1: 0.1, 2: 0.1}
SCENE_BEST = 0.4
SPEAKER_GAIN = 0.3  # What people say of themselves answers a question about them better than what is said to them.
EVIDENCE_BESIDE_A_HIT = 0.3
RECENCY_HALF_LIFE = 30 * 86400
CLEAR_BEST, NEVER_BELOW = 1.05, 3


@dataclass(frozen=True)
class Ranked:
    row: int  # The cell's best passage.
    score: float
    lift: float  # The share of its score that came from the others in its scene.
    nudges: dict[str, float]  # Each as a share of the most that it can give.


def rank(
    gathered: Gathered, relevance: Relevance, policy: Constitution, limit: int, least_evidence: float = 1
) -> list[Ranked]:
    found = gathered.measures
    rows, evidence = _best_passages(found.sequence, found.start, relevance)
    if (best := relevance.fused.max()) <= 0:
        return []
    own = relevance.fused[rows] / best
    near = _neighbours(found.sequence[rows], found.scene[rows], gathered.before)
    score = own + (1 - own) * policy.recall.scene_context * _context(own, found.scene[rows], near)
    related = evidence >= least_evidence
    if policy.recall.scene_context:
        beside_a_hit = np.any([_at(related, places) for places in near.values()], axis=0)
        related |= beside_a_hit & (evidence >= least_evidence - 1 + EVIDENCE_BESIDE_A_HIT)
    if not len(kept := np.flatnonzero(related & (score > 0))):
        return []
    rows, own, score = rows[kept], own[kept], score[kept]
    alone = own + (1 - own) * policy.recall.scene_context * SCENE_BEST * own
    shares = _nudges(gathered, rows, policy)
    spoken = 1 + SPEAKER_GAIN * found.by_speaker[rows]
    final = _nudged(score * spoken / spoken.max(), own, shares, policy) * min(best, 1)
    return [
        Ranked(int(rows[i]), float(final[i]), 1 - alone[i] / score[i], {name: shares[name][i] for name in shares})
        for i in np.lexsort((-found.sequence[rows], -final))[:limit]
    ]


def _best_passages(sequence: Column, start: Column, relevance: Relevance) -> tuple[Rows, Column]:
    """For each cell, in order of writing: the row of its best passage, and the strongest evidence in any."""
    order = np.lexsort((start, -relevance.fused, sequence))
    firsts = np.unique(sequence[order], return_index=True)[1]
    return order[firsts], np.maximum.reduceat(relevance.evidence[order], firsts)


def _neighbours(sequence: Column, scene: Column, before: dict[int, int] | None) -> dict[int, Rows]:
    """For each distance, the place of every cell's neighbour, or -1."""
    if before is None:
        order = np.lexsort((sequence, scene))
        same = scene[order[1:]] == scene[order[:-1]]
        earlier, later = order[:-1][same], order[1:][same]
    else:
        place = {int(number): i for i, number in enumerate(sequence)}
        pairs = [(place[a], place[b]) for b, a in before.items() if a in place and b in place]
        earlier, later = np.array(pairs, np.intp).reshape(-1, 2).T
    previous, following = np.full((2, len(sequence) + 1), -1)  # The last slot makes -1 lead to -1.
    previous[later], following[earlier] = earlier, later
    return {-2: previous[previous[:-1]], -1: previous[:-1], 1: following[:-1], 2: following[following[:-1]]}


def _at(values: np.ndarray, places: Rows) -> np.ndarray:
    return np.append(values, values.dtype.type(0))[places]


def _context(own: Column, scene: Column, near: dict[int, Rows]) -> Column:
    scenes = np.unique(scene, return_inverse=True)[1]
    best = np.zeros(len(own))
    np.maximum.at(best, scenes, own)
    return SCENE_BEST * best[scenes] + sum(NEIGHBOURS[step] * _at(own, places) for step, places in near.items())


def _nudges(gathered: Gathered, rows: Rows, policy: Constitution) -> dict[str, Column]:
    found, order = gathered.measures, policy.priority.order
    standing = np.array([1 - order.index(name) / (len(order) - 1) for name in CellType.values])
    half_lives = np.array(
        [
            [strength_formulas.half_life(policy.retention, t, s) for s in strength_formulas.STAGES]
            for t in CellType.values
        ]
    )
    age = found.observed[rows].max() - found.observed[rows]
    types, stages = found.cell_type[rows].astype(int), found.stage[rows].astype(int)
    proven = strength_formulas.proven(found.importance[rows], found.successes[rows], found.failures[rows])
    return {
        "type": standing[types],
        "scene": found.preferred[rows],
        "recency": 0.5 ** np.minimum(age / RECENCY_HALF_LIFE, 60),
        "confidence": found.confidence[rows],
        "importance": proven * strength_formulas.strength(found.idle[rows], half_lives[types, stages]),
    }


def _nudged(score: Column, own: Column, shares: dict[str, Column], policy: Constitution) -> Column:
    final = score.copy()
    for name, share in shares.items():
        size = getattr(policy.recall, f"{name}_nudge")
        if name != "scene" or share.any():
            final *= (1 + size * share) / (1 + size)
    if len(own) > NEVER_BELOW:
        second, first = np.argsort(own)[-2:]
        if own[first] >= CLEAR_BEST * own[second]:
            final[first] = max(final[first], np.nextafter(np.sort(np.delete(final, first))[-NEVER_BELOW], 2))
    return final
