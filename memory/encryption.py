"""Switching a collection's encryption, and rotating the key. Each records its aim, and small steps then reach it."""

from collections import Counter
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q

from governance import audit, ciphers, payloads, schedules
from governance.actors import Actor
from governance.errors import Conflict
from governance.locks import hold_lock
from governance.models import Payload
from governance.sql import fetch
from memory import jobs
from memory.models import Cell, Collection, Mirror, PairScore, RuleImport
from memory.storage import encryption_keys
from memory.storage.permissions import require_collection

STEP = 250


@dataclass(frozen=True)
class Status:
    collections: list[str]
    key: str
    waiting: int
    needed: dict[str, int]  # For each key, how many texts are under it.

    @property
    def missing(self) -> list[str]:
        return sorted({*self.needed, self.key} - {*ciphers.keyring(), ""})

    @property
    def unused(self) -> list[str]:
        return sorted(ciphers.keyring().keys() - {*self.needed, self.key})

    @property
    def problem(self) -> str:
        if not (missing := ", ".join(self.missing)):
            return ""
        return f"{ciphers.key_file()} lacks the encryption key {missing}, so what it encrypts is refused."


def status() -> Status:
    needed: Counter[str] = Counter()
    for model in (Cell, Payload):
        needed.update(dict(model.objects.exclude(cipher_key="").values_list("cipher_key").annotate(Count("pk"))))
    encrypted = list(Collection.objects.exclude(cipher_key="").values_list("name", flat=True))
    return Status(encrypted, current_key(), waiting(), dict(needed))


def current_key() -> str:
    return Collection.objects.exclude(cipher_key="").values_list("cipher_key", flat=True).first() or ""


def switch(*, actor: Actor, collection: str, on: bool) -> None:
    """Turn a collection's encryption on or off. The worker then rekeys its cells."""
    with audit.refusals(actor, "encryption.switch"), transaction.atomic():
        actor.require_admin("change encryption")
        require_collection(collection)
        hold_lock("encryption")
        key = (current_key() or ["", *ciphers.keyring()][-1] or ciphers.new_key().id) if on else ""
        _set_target_key(Q(name=collection), key)
        audit.record(actor, "encryption.switch", collection=collection, key=key)


def rotate(*, actor: Actor, to: str = "") -> str:
    """Start a rotation to a new key, or to one that is already in every server's file, and return its id."""
    with audit.refusals(actor, "encryption.rotate"), transaction.atomic():
        actor.require_admin("change encryption")
        hold_lock("encryption")
        if not current_key():
            raise Conflict("No collection is encrypted, so there is no key to rotate.", code="not_encrypted")
        _set_target_key(~Q(cipher_key=""), key := to or ciphers.new_key().id)
        audit.record(actor, "encryption.rotate", key=key)
    return key


def _set_target_key(which: Q, key: str) -> None:
    for needed in {key, *status().needed} - {""}:
        ciphers.cipher(needed)
    names = list(Collection.objects.filter(which).select_for_update().values_list("name", flat=True))
    Collection.objects.filter(name__in=names).update(cipher_key=key, rekeying=True)
    PairScore.objects.exclude(note="").update(note="")  # A second opinion may quote what it judged.
    RuleImport.objects.unaccepted().delete()  # A preview holds text too, and can be made again.
    Mirror.drop_files()
    transaction.on_commit(lambda: schedules.wake(jobs.REKEY))


def _needs_rekey(collection: Collection) -> Q:
    return Q(collection=collection) & ~Q(cipher_key=collection.cipher_key)


def waiting() -> int:
    collections = Collection.objects.filter(rekeying=True)
    return sum(Cell.objects.filter(_needs_rekey(collection)).count() for collection in collections)


def step() -> int:
    """Rekey a batch, and return 0 if nothing was left. Safe to kill: each batch changes over in one transaction."""
    if not (collection := Collection.objects.filter(rekeying=True).first()):
        return 0
    if ids := _rekey_batch(collection):
        return schedules.note("cells rekeyed", ids)
    if Collection.objects.filter(rekeying=True).count() == 1 and (count := _rekey_strays()):
        return count
    return Collection.objects.filter(pk=collection.pk, cipher_key=collection.cipher_key).update(rekeying=False)


@transaction.atomic
def _rekey_batch(collection: Collection) -> list[UUID]:
    waiting = Cell.objects.filter(_needs_rekey(collection))
    # It waits for one cell at most, and holds no other meanwhile, since writers lock cells in an order of their own.
    cells = list(waiting.select_for_update(no_key=True, skip_locked=True)[:STEP])
    if cells := cells or list(waiting.select_for_update(no_key=True)[:1]):
        encryption_keys.rekey(cells, encryption_keys.keys_of([collection.name])[collection.name])
    return [cell.id for cell in cells]


@transaction.atomic
def _rekey_strays() -> int:
    """Rekey the remaining payloads, such as a proposal to move a plain cell into an encrypted collection."""
    hold_lock("encryption")
    query = "SELECT id FROM governance_payload WHERE cipher_key <> '' AND cipher_key <> %s LIMIT %s FOR NO KEY UPDATE"
    key = current_key()
    ids = [pk for [pk] in fetch(query, [key, STEP])]
    payloads.reencrypt(Payload.objects.filter(pk__in=ids), key)
    return len(ids)
