"""Keep the search index in step with cells, inside the transaction that changes them."""

from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef

from governance.ciphers import cipher
from governance.sql import insert
from memory.domain.passages import passages, text_digest
from memory.domain.search_terms import term_id, terms
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.models import Cell, Passage, Vector, WaitingPassage
from memory.storage import vectors
from memory.storage.background_embedding import BACKGROUND
from memory.storage.vectors import Embedded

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
            terms=_terms_of(cell.content[start:end], cell.cipher_key),
        )
        for cell in cells
        for start, end in passages(cell.content)
    ]
    insert(rows)
    vectors.save(embedded, {row.digest for row in rows})
    waiting = [row for row in rows if row.digest not in embedded]
    insert([WaitingPassage(pk=row.pk, awaited=row.digest in embedded.deferred) for row in waiting])
    if deferred := [row for row in rows if row.digest in embedded.deferred]:
        transaction.on_commit(lambda: BACKGROUND.take_on(deferred))


def _terms_of(text: str, key: str) -> list[int]:
    """Anyone could look up a plain hash in a dictionary, so an encrypted cell's are keyed."""
    return sorted(map(cipher(key).term_id if key else term_id, terms(text)))


def _texts_by_version(cell: Cell) -> dict[int, str]:
    return {version.number: version.payload.content for version in cell.versions.select_related("payload")}


def rehash_terms(cell: Cell) -> None:
    """Hash a cell's search terms again, after a change of its key."""
    texts, rows = _texts_by_version(cell), list(cell.passages.all())
    for row in rows:
        row.terms = _terms_of(texts[row.since_version][row.start : row.end], cell.cipher_key)
    Passage.objects.bulk_update(rows, ["terms"])


def rebuild(cell: Cell) -> None:
    """Index a cell again from its history, leaving nothing of what that no longer says."""
    digests = set(cell.passages.values_list("digest", flat=True))
    cell.passages.all().delete()
    add_history(cell, _texts_by_version(cell))
    drop_unused_vectors(digests)


def drop_unused_vectors(digests: Collection[UUID]) -> None:
    used = Passage.objects.filter(digest=OuterRef("digest"))
    Vector.objects.filter(~Exists(used), digest__in=digests).delete()


def add_history(cell: Cell, texts: Mapping[int, str]) -> None:
    for place, number in enumerate(n for n in sorted(texts) if texts[n] != texts.get(n - 1)):
        then = Cell(id=cell.id, version=number, content=texts[number], cipher_key=cell.cipher_key)
        replace(then, None) if place else add([then], Embedded())


def replace(cell: Cell, embedded: Embedded | None) -> None:
    """Index a cell's new text. The old passages stay, for recall as of an earlier time."""
    cell.passages.filter(until_version=None).update(until_version=cell.version)
    add([cell], embedded or Embedded())
