"""Erasing an end user. Their entries go whole, each with its own hash chain, so no other chain is touched."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db import IntegrityError, OperationalError, transaction
from django.db.models import Q, QuerySet

from governance import audit, end_users, history, idempotency, payloads
from governance.actors import Actor
from governance.errors import Forbidden, Invalid, NotFound
from governance.extensions import END_USER_DATA
from governance.locks import hold_lock
from governance.models import AuditEvent, EndUser, Payload, Review, WriteRecord
from memory.end_users.exports import reviews_about
from memory.lifecycle import pyramid
from memory.models import (
    AcceptedPair,
    Cell,
    CellVersion,
    Contradiction,
    Passage,
    Placement,
    Playbook,
    Receipt,
    Scene,
    Signal,
    Summary,
    Unchecked,
    Untended,
    Violation,
)
from memory.safety.erasure import vector_digests
from memory.safety.mentions import mentions
from memory.storage import index

SHORTEST_SOUGHT = 3


@dataclass(frozen=True)
class Deleted:
    """What another app has deleted: how many entries, all the ids that audit rows may name, and their texts."""

    count: int
    subject_ids: Collection[UUID]
    payload_ids: Collection[UUID]


@dataclass(frozen=True)
class EndUserData:
    """Another app's entries about end users."""

    entries: QuerySet[Any]
    records: Callable[..., Iterable[dict[str, Any]]]
    delete: Callable[[EndUser], Deleted]


@dataclass(frozen=True)
class Erased:
    counts: dict[str, int]
    elsewhere: list[str]  # The pages of other entries that hold the id.


def erase(*, actor: Actor, user_id: str, reason: str = "") -> Erased:
    """Erase an end user and all that is about them. Raises Forbidden or NotFound.

    The audit log keeps who did what and when, with nothing that says about whom.
    """
    actor = replace(actor, end_user=None, session_id="")
    with audit.refusals(actor, "end_user.erase"):
        end_users.require_access(actor, erasing=True)
    end_user = end_users.get(user_id)
    if end_user.without_id(reason) != reason:
        raise Invalid(reason="The reason is kept, so it may not hold the id.")
    with audit.refusals(actor, "end_user.erase"):
        try:
            counts = _erase(actor, end_user, reason)
        except (IntegrityError, OperationalError):  # A write took up one of their scenes, or a lock, meanwhile.
            counts = _erase(actor, end_user, reason)
    is_sought = actor.reads_all and len(end_user.user_id) >= SHORTEST_SOUGHT
    return Erased(counts, mentions(end_user.user_id) if is_sought else [])


def _erase(actor: Actor, end_user: EndUser, reason: str) -> dict[str, int]:
    with transaction.atomic(), history.erasing():
        counts = _delete_all(actor, end_user)
        audit.record(actor, "end_user.erase", None, Payload.objects.create(reason=reason), **counts)
    return counts


def _delete_all(actor: Actor, end_user: EndUser) -> dict[str, int]:
    cells = _lock(end_user)
    if not actor.is_person and any(cell.is_locked for cell in cells):
        raise Forbidden("A person has made an entry about them protected or critical, so only an admin can erase them.")
    reviews = list(reviews_about(end_user).values_list("pk", flat=True))
    others = {name: data.delete(end_user) for name, data in END_USER_DATA.items()}
    subjects = [end_user.id, *(cell.id for cell in cells), *reviews]
    subjects += [pk for deleted in others.values() for pk in deleted.subject_ids]
    events = AuditEvent.objects.filter(Q(end_user=end_user) | Q(subject_id__in=subjects))
    ids = {pk for deleted in others.values() for pk in deleted.payload_ids}
    ids |= set(CellVersion.objects.filter(end_user=end_user).values_list("payload", flat=True))
    ids |= set(events.exclude(refusal="").values_list("payload", flat=True))
    ids |= {pk for row in Review.objects.filter(pk__in=reviews).values_list("payload", "note") for pk in row}
    texts = {*Payload.objects.filter(pk__in=ids), *payloads.beside(subjects)}
    digests = {digest for text in texts if not text.is_unreadable for digest in vector_digests(text.content)}
    digests |= set(Passage.objects.filter(cell__end_user=end_user).values_list("digest", flat=True))
    _delete_cells(end_user, [cell.id for cell in cells], reviews)
    index.drop_unused_vectors(digests)
    payloads.blank([text.pk for text in texts])
    events.filter(subject_id__in=subjects).update(subject_id=None, session_id="", end_user=None)
    events.update(session_id="", end_user=None)
    _forget_writes(end_user)
    history.delete(EndUser.objects.filter(pk=end_user.pk))
    return {"cells": len(cells), **{name: deleted.count for name, deleted in others.items()}, "reviews": len(reviews)}


def _lock(end_user: EndUser) -> list[Cell]:
    """In the writers' order. One who comes later finds the end user gone, and fails."""
    hold_lock(pyramid.LOCK)
    cells = Cell.objects.filter(end_user=end_user).order_by("sequence").select_for_update(no_key=True)
    list(cells.values_list("pk"))
    if not EndUser.objects.filter(pk=end_user.pk).select_for_update().first():
        raise NotFound("They have been erased already.")
    return list(cells)


def _delete_cells(end_user: EndUser, ids: list[UUID], reviews: list[UUID]) -> None:
    versions = CellVersion.objects.filter(end_user=end_user)
    scenes = set(versions.exclude(scene=None).values_list("scene", flat=True))
    index.drop(ids)
    Violation.objects.filter(exception__in=reviews).update(exception=None)
    Signal.objects.filter(end_user=end_user).update(session_id="", end_user=None)
    history.delete(
        Signal.objects.filter(subject_id__in=ids),
        Receipt.objects.filter(end_user=end_user),
        Violation.objects.filter(end_user=end_user),
        Contradiction.objects.filter(older__in=ids),
        AcceptedPair.objects.filter(review__in=reviews),
        *(model.objects.filter(cell__in=ids) for model in (Placement, Playbook, Unchecked, Untended)),
        Summary.objects.filter(end_user=end_user),
        versions,
        Cell.objects.filter(pk__in=ids),
        Review.objects.filter(pk__in=reviews),
    )
    unused = [pk for pk in scenes if not CellVersion.objects.filter(scene=pk).exists()]
    history.delete(Scene.objects.filter(pk__in=unused))


def _forget_writes(end_user: EndUser) -> None:
    """A retry of one of their writes must not bring them back, so its key stays, unless that holds their id."""
    records = WriteRecord.objects.filter(end_user=end_user)
    keys = records.values_list("pk", "idempotency_key")
    records.filter(pk__in=[pk for pk, key in keys if end_user.without_id(key) != key]).delete()
    records.update(end_user=None, request_digest="", outcome=idempotency.ERASED)
