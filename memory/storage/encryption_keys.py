"""Which key a cell's text is under. It is always its collection's, once `rekeying` has caught up."""

from collections.abc import Collection, Sequence
from uuid import UUID

from governance import ciphers, payloads
from governance.models import Payload
from governance.sql import fetch, update
from memory.models import Cell, CellVersion
from memory.storage import index


def keys_of(collections: Collection[str]) -> dict[str, str]:
    """Each collection's key. The lock makes a change of key wait for this transaction, and so find what it writes."""
    query = "SELECT name, cipher_key FROM memory_collection WHERE name = ANY(%s) FOR KEY SHARE"
    return dict(fetch(query, [list(collections)]))


def key_of_subject(subject_id: UUID) -> str:
    found = fetch(
        "SELECT k.cipher_key FROM memory_collection k JOIN memory_cell c ON c.collection_id = k.name WHERE c.id IN "
        "(%s, (SELECT subject_id FROM governance_review WHERE id = %s)) FOR KEY SHARE OF k",
        [subject_id, subject_id],
    )
    return found[0][0] if found else ""


def is_in_use() -> bool:
    return bool(fetch("SELECT FROM memory_collection WHERE cipher_key <> '' LIMIT 1", ()))


def payloads_of(cells: Collection[Cell]) -> set[Payload]:
    of_versions = Payload.objects.filter(pk__in=CellVersion.objects.filter(cell__in=cells).values("payload"))
    return {*of_versions, *payloads.beside([cell.id for cell in cells])}


def rekey(cells: Sequence[Cell], key: str) -> None:
    """Put cells, their history and their search terms under `key`. The caller holds their locks.

    Raises Undecryptable.
    """
    texts = payloads_of(cells)
    if any(row.is_unreadable for row in (*cells, *texts)):
        cell = next(cell for cell in cells if any(row.is_unreadable for row in (cell, *payloads_of([cell]))))
        raise ciphers.Undecryptable(f"The ciphertext of cell {cell.id} was altered. Erase that cell, and try again.")
    for cell in cells:
        cell.cipher_key = key
    update(cells, Cell.text_columns())
    payloads.reencrypt(texts, key)
    index.rehash_terms(cells)
