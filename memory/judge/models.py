"""The judge's models, with their results cached in the database."""

from collections.abc import Sequence

import numpy as np

from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER
from memory.inference.loading import embedder, load
from memory.inference.runtime import Matrix
from memory.judge import weighing
from memory.judge.reading import read
from memory.models import PairScore
from memory.recall.passages import text_digest
from memory.recall.vectors import cached_vectors


def sentence_vectors(texts: Sequence[str]) -> Matrix:
    return cached_vectors(embedder(JUDGE_EMBEDDER), texts)


def chances(pairs: Sequence[tuple[str, str]], cosines: Sequence[float]) -> Matrix:
    """For each pair, the chances of `weighing.VERDICTS`."""
    identity = [load(JUDGE)[1], weighing.weights()["version"]]
    digests = [text_digest("\0".join(identity + sorted(pair))) for pair in pairs]
    known = dict(PairScore.objects.filter(pk__in=digests).values_list("digest", "scores"))
    if missing := {digest: i for i, digest in enumerate(digests) if digest not in known}:
        readings = read([pairs[i] for i in missing.values()], [cosines[i] for i in missing.values()])
        known |= dict(zip(missing, weighing.chances(readings).tolist(), strict=True))
        rows = [PairScore(digest=digest, scores=known[digest]) for digest in sorted(missing)]
        PairScore.objects.bulk_create(rows, ignore_conflicts=True)
    return np.array([known[digest] for digest in digests], np.float32).reshape(-1, len(weighing.VERDICTS))
