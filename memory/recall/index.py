"""Keep the search index in step with cells, inside the transaction that changes them."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from governance.sql import insert
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.models import Cell, Passage, WaitingPassage
from memory.recall import vectors
from memory.recall.deferral import BACKGROUND
from memory.recall.passages import passages, text_digest
from memory.recall.tokens import term_id, terms
from memory.recall.vectors import Embedded

# What the next recall finds by meaning. The worker does the rest, which keywords find meanwhile.
PASSAGES_PER_CELL = 8
CHARACTERS_PER_WRITE = 200_000


def embed_ahead(contents: Sequence[str]) -> Embedded:
    texts: dict[UUID, str] = {}
    room = CHARACTERS_PER_WRITE
    for content in contents:
        for digest, text in vectors.to_embed(content, passages(content)[:PASSAGES_PER_CELL]).items():
            if (room := room - len(text)) >= 0:
                texts[digest] = text
    try:
        model = embedder()
        if BACKGROUND.has_room_for(sum(map(len, texts.values()))):
            return Embedded(deferred=set(texts))
        return vectors.embed_missing(model, texts)
    except ModelUnavailable:
        return Embedded()


def add(cells: Sequence[Cell], embedded: Embedded) -> None:
    rows = [
        Passage(
            cell_id=cell.id,
            since_version=cell.version,
            start=start,
            end=end,
            digest=text_digest(cell.content[start:end]),
            terms=sorted(map(term_id, terms(cell.content[start:end]))),
        )
        for cell in cells
        for start, end in passages(cell.content)
    ]
    insert(rows)
    vectors.save(embedded, {row.digest for row in rows})
    insert(
        [
            WaitingPassage(pk=row.pk, awaited=row.digest in embedded.deferred)
            for row in rows
            if row.digest not in embedded
        ]
    )
    if deferred := [row for row in rows if row.digest in embedded.deferred]:
        transaction.on_commit(lambda: BACKGROUND.take_on(deferred))


def replace(cell: Cell, embedded: Embedded | None) -> None:
    """The old passages stay, for recall as of an earlier time."""
    cell.passages.filter(until_version=None).update(until_version=cell.version)
    add([cell], embedded or Embedded())
