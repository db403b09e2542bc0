"""Storing vectors. They are keyed by text and model, so equal texts share one and models can change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import numpy as np
from django.db import connection

from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.inference.runtime import Matrix
from memory.models import Vector
from memory.recall.passages import passages, text_digest

# What a write embeds before it answers. The worker does the rest, which keywords find meanwhile.
PASSAGES_PER_CELL = 8
CHARACTERS_PER_WRITE = 200_000


@dataclass(frozen=True)
class Embedded:
    """Vectors made ahead of a transaction, so that no lock is held while a model runs."""

    space: int = 0
    new: Mapping[UUID, Matrix] = field(default_factory=dict)
    stored: Collection[UUID] = ()

    def __contains__(self, digest: UUID) -> bool:
        return digest in self.new or digest in self.stored


def embed_ahead(contents: Sequence[str]) -> Embedded:
    texts, room = [], CHARACTERS_PER_WRITE
    for content in contents:
        for start, end in passages(content)[:PASSAGES_PER_CELL]:
            if (room := room - (end - start)) >= 0:
                texts.append(content[start:end])
    try:
        return embed_missing(embedder(), texts)
    except ModelUnavailable:
        return Embedded()


def embed_missing(model: Embedder, texts: Sequence[str]) -> Embedded:
    wanted = {text_digest(text): text for text in texts}
    stored = set(Vector.objects.filter(space=model.space, digest__in=wanted).values_list("digest", flat=True))
    missing = {digest: text for digest, text in wanted.items() if digest not in stored}
    return Embedded(model.space, dict(zip(missing, model.passages(list(missing.values())), strict=True)), stored)


def literal(vector: Matrix) -> str:
    return "[" + ("%.5f," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


def save(embedded: Embedded, digests: Collection[UUID]) -> None:
    # In one order, or two writers with texts in common could deadlock.
    if new := sorted(embedded.new.keys() & digests):
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO memory_vector (space, digest, embedding) VALUES "
                + ", ".join(["(%s, %s, %s)"] * len(new))
                + " ON CONFLICT DO NOTHING",
                [value for digest in new for value in (embedded.space, digest, literal(embedded.new[digest]))],
            )


def cached_vectors(model: Embedder, texts: Sequence[str]) -> Matrix:
    digests = [text_digest(text) for text in texts]
    embedded = embed_missing(model, texts)
    save(embedded, embedded.new)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT digest, halfvec_send(embedding) FROM memory_vector WHERE space = %s AND digest = ANY(%s)",
            [model.space, list(set(digests))],
        )
        found = {digest: np.frombuffer(raw, ">f2", offset=4) for digest, raw in cursor.fetchall()}
    return np.array([found[digest] for digest in digests], np.float32).reshape(-1, model.dimensions)
