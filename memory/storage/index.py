"""Keep the search index in step with cells, inside the transaction that changes them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef

from governance.ciphers import cipher
from governance.sql import insert, update
from memory.domain.passages import passages, text_digest
from memory.domain.search_terms import indexed_terms, term_id
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.models import Cell, CellVersion, IndexEntry, Passage, Vector, WaitingPassage
from memory.storage import segments, vectors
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
    _save(cells, [row for cell in cells for row in _passages_of(cell, cell.content, cell.version)], embedded)


def _passages_of(cell: Cell, text: str, since: int, until: int | None = None) -> list[Passage]:
    return [
        Passage(
            cell_id=cell.id,
            since_version=since,
            until_version=until,
            start=start,
            end=end,
            digest=text_digest(text[start:end]),
            terms=_terms_of(text[start:end], cell.cipher_key),
        )
        for start, end in passages(text)
    ]


def _save(cells: Collection[Cell], rows: list[Passage], embedded: Embedded) -> None:
    insert(rows)
    partitions = {cell.id: cell.partition for cell in cells}
    waiting = [row for row in rows if row.digest not in embedded]
    insert(
        [IndexEntry(pk=row.pk, partition=partitions[row.cell_id]) for row in rows],
        [WaitingPassage(pk=row.pk, awaited=row.digest in embedded.deferred) for row in waiting],
    )
    vectors.save(embedded, {row.digest for row in rows})
    if deferred := [row for row in rows if row.digest in embedded.deferred]:
        transaction.on_commit(lambda: BACKGROUND.take_on(deferred))


def _terms_of(text: str, key: str) -> list[int]:
    """Anyone could look up a plain hash in a dictionary, so an encrypted cell's are keyed."""
    return sorted(map(cipher(key).term_id if key else term_id, indexed_terms(text)))


def _texts_by_version(cells: Collection[Cell]) -> dict[UUID, dict[int, str]]:
    texts: dict[UUID, dict[int, str]] = {cell.id: {} for cell in cells}
    for version in CellVersion.objects.filter(cell__in=cells).select_related("payload"):
        texts[version.cell_id][version.number] = version.payload.content
    return texts


def rehash_terms(cells: Collection[Cell]) -> None:
    """Hash these cells' search terms again, after a change of their key."""
    texts, keys = _texts_by_version(cells), {cell.id: cell.cipher_key for cell in cells}
    rows = list(Passage.objects.filter(cell__in=cells).defer("terms"))
    for row in rows:
        row.terms = _terms_of(texts[row.cell_id][row.since_version][row.start : row.end], keys[row.cell_id])
    update(rows, ["terms"])
    segments.purge(keys)


def rebuild(cell: Cell) -> None:
    """Index a cell again from its history, leaving nothing of what that no longer says."""
    digests = set(cell.passages.values_list("digest", flat=True))
    drop([cell.id])
    add_histories([cell], _texts_by_version([cell]))
    drop_unused_vectors(digests)


def drop(cell_ids: Collection[UUID]) -> None:
    # In the order in which embedding locks them, or the two could deadlock.
    WaitingPassage.objects.filter(passage__cell__in=cell_ids).delete()
    segments.purge(cell_ids)
    Passage.objects.filter(cell__in=cell_ids).delete()


def drop_unused_vectors(digests: Collection[UUID]) -> None:
    used = Passage.objects.filter(digest=OuterRef("digest"))
    Vector.objects.filter(~Exists(used), digest__in=digests).delete()


def add_histories(cells: Collection[Cell], texts: Mapping[UUID, Mapping[int, str]]) -> None:
    """Index every text that these cells have had. `texts` has each cell's, by version."""
    rows = []
    for cell in cells:
        own = texts[cell.id]
        changes = [number for number in sorted(own) if own[number] != own.get(number - 1)]
        for since, until in zip_longest(changes, changes[1:]):
            rows += _passages_of(cell, own[since], since, until)
    _save(cells, rows, Embedded())


def replace(cell: Cell, embedded: Embedded | None) -> None:
    """Index a cell's new text. The old passages stay, for recall as of an earlier time."""
    cell.passages.filter(until_version=None).update(until_version=cell.version)
    add([cell], embedded or Embedded())
