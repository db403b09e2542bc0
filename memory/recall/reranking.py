"""A cross-encoder's second look at the best hits."""

from dataclasses import replace

import numpy as np

from memory.inference.catalog import RERANKER
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import load
from memory.recall.hits import Hit

RERANKED = 30
# It reads each passage alone, so the first ranking keeps a say for what it knows of scenes, dates and nudges.
WEIGHT = 0.35
LEAST_SPREAD = 4  # Logits. Among hits that it finds much alike, it changes little.


def reranked(query: str, hits: list[Hit]) -> list[Hit]:
    """Reorder the best hits by the cross-encoder. The rest stay last, in their order. Raises ModelUnavailable."""
    network = load(RERANKER)[0]
    if network.about["outputs"] != 1:
        raise ModelUnavailable(RERANKER.problem("it does not give one score for a pair"))
    if not (head := hits[:RERANKED]):
        return []
    logits = network.run([(query, hit.passage) for hit in head])[:, 0]
    fits = 1 - (logits.max() - logits) / max(float(np.ptp(logits)), LEAST_SPREAD)
    top = head[0].score
    head = [
        replace(hit, score=(1 - WEIGHT) * hit.score + WEIGHT * top * float(fit), why=[*hit.why, f"reranker {fit:.2f}"])
        for hit, fit in zip(head, fits, strict=True)
    ]
    tail = [replace(hit, score=(1 - WEIGHT) * hit.score) for hit in hits[RERANKED:]]
    return sorted(head, key=lambda hit: -hit.score) + tail
