"""Storing vectors. They are keyed by text and model, so equal texts share one and models can change."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import numpy as np
from django.db import connection, transaction
from django.db.models import Exists, OuterRef

from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.inference.runtime import Matrix
from memory.models import CellVersion, Passage, Vector, WaitingPassage
from memory.recall.passages import passages, text_digest

# What a write embeds before it answers. The worker does the rest, which keywords find meanwhile.
PASSAGES_PER_CELL = 8
CHARACTERS_PER_WRITE = 200_000
BACKLOG_STEP = 64
BACKLOG_SECONDS = 50
WIDEST_INDEXED = 4000  # pgvector's limit for HNSW on halfvec.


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


def ensure_vector_index() -> None:
    """At each start: index this model's vectors, and queue every passage that has none."""
    try:
        model = embedder()
    except ModelUnavailable:
        return
    embedded = Vector.objects.filter(space=model.space, digest=OuterRef("digest"))
    query, parameters = Passage.objects.filter(~Exists(embedded)).values("id").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [f"vector_{model.space}"])
        if not cursor.fetchone()[0] and model.dimensions <= WIDEST_INDEXED:
            cursor.execute(
                f"CREATE INDEX IF NOT EXISTS vector_{model.space} ON memory_vector USING hnsw "
                f"((embedding::halfvec({model.dimensions})) halfvec_ip_ops) WHERE space = {model.space}"
            )
        cursor.execute(f"INSERT INTO memory_waitingpassage {query} ON CONFLICT DO NOTHING", parameters)


def count_unembedded() -> int:
    return WaitingPassage.objects.count()


def embed_backlog() -> int:
    """Newest first, for a while. Safe to kill, and to run on two workers."""
    done, deadline = 0, time.monotonic() + BACKLOG_SECONDS
    while time.monotonic() < deadline:
        with transaction.atomic():
            waiting = WaitingPassage.objects.select_for_update(skip_locked=True).order_by("-pk")
            if not (ids := list(waiting.values_list("pk", flat=True)[:BACKLOG_STEP])):
                break
            try:
                embedded = embed_missing(embedder(), texts_of(ids))
            except ModelUnavailable:
                break
            save(embedded, embedded.new)
            done += WaitingPassage.objects.filter(pk__in=ids).delete()[0]
    return done


def texts_of(passage_ids: list[int]) -> list[str]:
    version = CellVersion.objects.filter(cell=OuterRef("cell"), number=OuterRef("since_version"))
    found = Passage.objects.filter(pk__in=passage_ids).annotate(content=version.values("payload__content"))
    return [content[start:end] for content, start, end in found.values_list("content", "start", "end")]
