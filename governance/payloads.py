"""The text that belongs to an entry: storing more of it, finding all of it, and the two ways to rewrite it."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Q

from governance.actors import Actor
from governance.extensions import ENCRYPTION_KEYS
from governance.models import AuditEvent, Erasure, Payload, Review
from governance.models.history import new_salt
from governance.sql import fetch, switched_on, update
from governance.text import canonical_json, nfc

ERASED = "[erased]"


def about(subject_id: UUID | None, *, key: str = "", **text: str) -> Payload:
    """Store a text about a subject, encrypted if the subject is."""
    keys = (key_of(subject_id) for key_of in ENCRYPTION_KEYS.values()) if subject_id else ()
    return Payload.objects.create(**text, cipher_key=key or next(filter(None, keys), ""))


def beside(subject_ids: Collection[UUID]) -> list[Payload]:
    """Return the payloads of these entries' reviews, audit rows and tombstones."""
    reviews = list(Review.objects.filter(subject_id__in=subject_ids).values_list("pk", "payload", "note"))
    events = AuditEvent.objects.filter(Q(subject_id__in=[*subject_ids, *(row[0] for row in reviews)]))
    ids = {*events.values_list("payload", flat=True), *(pk for row in reviews for pk in row[1:])} - {None}
    ids |= set(Erasure.objects.filter(subject_id__in=subject_ids).values_list("payload", flat=True))
    return list(Payload.objects.filter(pk__in=ids))


def _allow_updates() -> AbstractContextManager[None]:
    """Inside this, and only here, the database lets a payload be updated."""
    return switched_on("openmemo.rewriting")


def reencrypt(payloads: Iterable[Payload], key: str) -> None:
    others = [payload for payload in payloads if payload.cipher_key != key]
    for payload in others:
        payload.cipher_key = key
    with _allow_updates():
        update(others, Payload.text_columns())


def blank(ids: Collection[UUID]) -> None:
    """Empty the payloads of entries that are gone. To delete one, the database would read every table of history."""
    with _allow_updates():
        empty = "content = '', metadata_json = '{}', reason = '', cipher_key = '', ciphertext = '', salt = ''"
        fetch(f"UPDATE governance_payload SET {empty} WHERE id = ANY(%s)", [list(ids)])


def redacted(value: Any, text: str) -> Any:
    """A string or any JSON, without `text` in any case or Unicode form."""
    if isinstance(value, dict):
        return {redacted(name, text): redacted(inner, text) for name, inner in value.items()}
    if isinstance(value, list):
        return [redacted(inner, text) for inner in value]
    if isinstance(value, str):
        without, count = re.subn(re.escape(nfc(text)), ERASED, nfc(value), flags=re.IGNORECASE)
        return without if count else value
    return ERASED if type(value) in (int, float) and text in json.dumps(value) else value


def erase(
    *, actor: Actor, subject_id: UUID, reason: Payload, text: str, payloads: Iterable[Payload], kept: Collection[str]
) -> Erasure:
    """Remove `text` from them, or with none, everything. Metadata of the `kept` names stays, as a mere mark."""
    tombstone = Erasure(**actor.attribution, id=uuid4(), subject_id=subject_id, whole=not text, payload=reason)
    tombstone.digests, changed = {}, []
    for payload in set(payloads):
        sealed, before = payload.digest(), payload.present_digest()
        if text:
            payload.content, payload.reason = redacted([payload.content, payload.reason], text)
            metadata = redacted(payload.metadata, text)
        else:
            payload.content, payload.reason = ERASED if payload.content else "", ERASED if payload.reason else ""
            metadata = dict.fromkeys(payload.metadata.keys() & kept, ERASED)
        payload.metadata_json = payload.metadata_json if metadata == payload.metadata else canonical_json(metadata)
        if payload.present_digest() != before:
            payload.salt, payload.erasure = new_salt(), tombstone  # Without the old salt, its digest tells nothing.
            tombstone.digests[str(payload.id)] = [sealed, payload.present_digest()]
            changed.append(payload)
    tombstone.save(force_insert=True)
    with _allow_updates():
        for payload in changed:
            payload.save(update_fields=[*Payload.text_columns(), "salt", "erasure"])
    return tombstone
