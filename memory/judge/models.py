"""The judge's two models, with their results cached in the database."""

from collections.abc import Sequence

import numpy as np

from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder, load
from memory.inference.runtime import Matrix
from memory.models import PairScore
from memory.recall.passages import text_digest
from memory.recall.vectors import cached_vectors

LABELS = ("contradiction", "entailment", "neutral")


def sentence_vectors(texts: Sequence[str]) -> Matrix:
    return cached_vectors(embedder(JUDGE_EMBEDDER), texts)


def inference(pairs: Sequence[tuple[str, str]]) -> Matrix:
    """For each premise and hypothesis, the probabilities of `LABELS`."""
    network, identity = load(JUDGE)
    if set(network.about["labels"]) != set(LABELS):
        raise ModelUnavailable(JUDGE.problem(f"it is not an NLI model with the labels {', '.join(LABELS)}"))
    digests = [text_digest("\0".join([identity, *pair])) for pair in pairs]
    known = dict(PairScore.objects.filter(pk__in=digests).values_list("digest", "scores"))
    if missing := {digest: pair for digest, pair in zip(digests, pairs, strict=True) if digest not in known}:
        logits = network.run(list(missing.values()))[:, [network.about["labels"].index(name) for name in LABELS]]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        known |= dict(zip(missing, (odds / odds.sum(axis=1, keepdims=True)).tolist(), strict=True))
        rows = [PairScore(digest=digest, scores=known[digest]) for digest in sorted(missing)]
        PairScore.objects.bulk_create(rows, ignore_conflicts=True)
    return np.array([known[digest] for digest in digests], np.float32).reshape(-1, len(LABELS))
