"""Embedding what writes left for later, and everything again when the model changes."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Value
from django.utils import timezone

from governance.locks import advisory_lock
from governance.models import Payload
from governance.sql import Select, fetch
from memory.inference.catalog import EMBEDDER
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.models import Passage, Vector, VectorSpace, WaitingPassage
from memory.storage import segments
from memory.storage.vectors import embed_missing, save, to_embed

PAYLOADS = Select(Payload)
STEP = 64
DROPPED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Progress:
    waiting: int
    total: int

    @property
    def done(self) -> int:
        return self.total - self.waiting

    def __str__(self) -> str:
        return (
            f"{self.done:,} of {self.total:,} passages are embedded ({self.done * 100 // self.total}%). "
            "The worker does the rest, and keywords find them meanwhile."
        )


def waiting() -> int:
    return WaitingPassage.objects.count()


def progress() -> Progress | None:
    return Progress(left, Passage.objects.count()) if (left := waiting()) else None


def adopt_embedder() -> str:
    """Adopt the configured embedding model, at each start. Returns what an operator should know."""
    try:
        _adopt(embedder())
    except ModelUnavailable as error:
        if EMBEDDER.is_remote:  # So that the worker adopts it when it answers, even if it was used once before.
            newest = VectorSpace.objects.order_by("-adopted_at").values("pk")[:1]
            VectorSpace.objects.filter(model=EMBEDDER.model).exclude(pk__in=newest).delete()
        return f"Warning: {error}" if EMBEDDER.is_remote else ""  # A local one's trouble has been told already.
    return str(progress() or "")


def _adopt(model: Embedder) -> None:
    """Queue every passage that has no vector of this model."""
    embedded = Vector.objects.filter(space=model.space, digest=OuterRef("digest"))
    unembedded = Passage.objects.filter(~Exists(embedded)).values("id", awaited=Value(False))
    query, parameters = unembedded.query.sql_with_params()
    with advisory_lock("vector spaces"), connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO memory_waitingpassage (passage_id, awaited) {query} ON CONFLICT DO NOTHING", parameters
        )
        VectorSpace(model.space, model.name, timezone.now()).save()


def embed_backlog() -> int:
    """Embed one batch, newest first, and return how much was done. Safe to kill, and to run on two workers."""
    with suppress(ModelUnavailable):
        model = embedder()
        if not VectorSpace.objects.filter(pk=model.space).exists():  # It could not run at the start.
            _adopt(model)
        # While a change of model rolls out, a node that still has the old one must leave the queue alone.
        if VectorSpace.objects.latest("adopted_at").pk == model.space:
            return _embed_batch(model) or _drop_other_spaces(model)
    return 0


@transaction.atomic
def _embed_batch(model: Embedder) -> int:
    waiting = WaitingPassage.objects.select_for_update(skip_locked=True).order_by("-pk")
    return embed_waiting(model, list(waiting.values_list("pk", flat=True)[:STEP]))


def embed_waiting(model: Embedder, ids: list[int]) -> int:
    """Embed these waiting passages, which the caller has locked, and return how many."""
    if not ids:
        return 0
    embedded = embed_missing(model, _texts_of(ids))
    save(embedded, embedded.new)
    fetch("DELETE FROM memory_waitingpassage WHERE passage_id = ANY(%s)", [ids])
    segments.loosen(ids)
    return len(ids)


def _texts_of(passage_ids: list[int]) -> dict[UUID, str]:
    found = fetch(
        "SELECT v.payload_id, array_agg(ARRAY[p.start, p.end]) FROM memory_passage p JOIN memory_cellversion v ON "
        "v.cell_id = p.cell_id AND v.number = p.since_version WHERE p.id = ANY(%s) GROUP BY v.payload_id",
        [passage_ids],
    )
    spans = dict(found)
    payloads = PAYLOADS.where("t.id = ANY(%s)", list(spans))
    return {digest: text for row in payloads for digest, text in to_embed(row.content, spans[row.id]).items()}


def _drop_other_spaces(model: Embedder) -> int:
    """Drop other models' vectors. Their spaces stay, so that a node which still has one does not take it for new."""
    for space in VectorSpace.objects.exclude(pk=model.space).filter(emptied=False):
        batch = Vector.objects.filter(space=space.pk).values("pk")[:DROPPED_AT_ONCE]
        if Vector.objects.filter(pk__in=batch).delete()[0] < DROPPED_AT_ONCE:
            VectorSpace.objects.filter(pk=space.pk, adopted_at=space.adopted_at).update(emptied=True)
        else:
            return DROPPED_AT_ONCE
    return 0
