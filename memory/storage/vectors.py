"""Storing vectors. They are keyed by text and model, so equal texts share one and models can change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import numpy as np

from governance.secret_detection import masked
from governance.sql import fetch
from memory.domain.passages import Span, text_digest
from memory.inference.embedder import Embedder
from memory.inference.runtime import Matrix

AMONG = "FROM memory_vector WHERE space = %s AND digest = ANY(%s)"


@dataclass(frozen=True)
class Embedded:
    """Vectors made ahead of a transaction, so that no lock is held while a model runs."""

    space: int = 0
    new: Mapping[UUID, Matrix] = field(default_factory=dict)
    stored: Collection[UUID] = ()
    deferred: Collection[UUID] = ()  # To be embedded just after the commit.

    def __contains__(self, digest: UUID) -> bool:
        return digest in self.new or digest in self.stored


def to_embed(content: str, spans: Iterable[Span]) -> dict[UUID, str]:
    """The spans' texts by digest. An endpoint may get them, so secrets are masked, before a cut could halve one."""
    safe = masked(content)
    return {text_digest(content[start:end]): safe[start:end] for start, end in spans}


def embed_missing(model: Embedder, wanted: Mapping[UUID, str]) -> Embedded:
    stored = {digest for [digest] in fetch(f"SELECT digest {AMONG}", [model.space, list(wanted)])}
    missing = {digest: text for digest, text in wanted.items() if digest not in stored}
    return Embedded(model.space, dict(zip(missing, model.passages(list(missing.values())), strict=True)), stored)


def literal(vector: Matrix) -> str:
    return "[" + ("%.5f," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


def save(embedded: Embedded, digests: Collection[UUID]) -> None:
    # In one order, or two writers with texts in common could deadlock.
    if new := sorted(embedded.new.keys() & digests):
        fetch(
            "INSERT INTO memory_vector (space, digest, embedding) "
            "SELECT %s, digest, embedding::halfvec FROM unnest(%b::uuid[], %b::text[]) new (digest, embedding) "
            "ON CONFLICT DO NOTHING",
            [embedded.space, new, [literal(embedded.new[digest]) for digest in new]],
        )


def cached_vectors(model: Embedder, texts: Sequence[str]) -> Matrix:
    digests = [text_digest(text) for text in texts]
    rows = fetch(f"SELECT digest, halfvec_send(embedding) {AMONG}", [model.space, list(set(digests))], binary=True)
    found: dict[UUID, Any] = {digest: np.frombuffer(raw, ">f2", offset=4) for digest, raw in rows}
    missing = {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in found}
    new = dict(zip(missing, model.passages(list(missing.values())), strict=True))
    save(Embedded(model.space, new), new)
    # As they will be read next time.
    found |= {digest: vector.astype(float).round(5).astype(np.float16) for digest, vector in new.items()}
    return np.array([found[digest] for digest in digests], np.float32).reshape(-1, model.dimensions)
