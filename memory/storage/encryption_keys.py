"""Which key a cell's text is under. It is always its collection's, once `rekeying` has caught up."""

from collections.abc import Collection
from uuid import UUID

from governance import ciphers, payloads
from governance.models import Payload
from governance.sql import fetch
from memory.models import Cell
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


def payloads_of(cell: Cell) -> set[Payload]:
    return {*Payload.objects.filter(pk__in=cell.versions.values("payload")), *payloads.beside([cell.id])}


def rekey(cell: Cell, key: str) -> None:
    """Put a cell, its history and its search terms under `key`. The caller holds its lock. Raises Undecryptable."""
    texts = payloads_of(cell)
    if any(row.is_unreadable for row in (cell, *texts)):
        raise ciphers.Undecryptable(f"The ciphertext of cell {cell.id} was altered. Erase that cell, and try again.")
    cell.cipher_key = key
    cell.save_text()
    payloads.reencrypt(texts, key)
    index.rehash_terms(cell)
