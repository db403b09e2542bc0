"""Keeping frames and sandboxes: each is its maker's own, and expires."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from beliefs.models import Workspace
from governance import access, end_users
from governance.actors import Actor
from governance.errors import Conflict, Invalid, NotFound
from governance.text import canonical_json

MAX_TTL_SECONDS, MOST_OPEN, LARGEST = 24 * 3600, 1000, 1_000_000


def own(actor: Actor) -> QuerySet[Workspace]:
    found = Workspace.objects.filter(access.same_end_user(actor), actor=actor.principal, expires_at__gt=timezone.now())
    return found.filter(key=actor.key) if actor.projects else found


def open_workspace(actor: Actor, kind: str, seconds: int, **state: Any) -> Workspace:
    if own(actor).count() >= MOST_OPEN:
        raise Conflict(
            f"You have {MOST_OPEN:,} frames and sandboxes open. Close some, or let them expire.", code="too_many"
        )
    expires_at = timezone.now() + timedelta(seconds=seconds)
    return Workspace.objects.create(
        **end_users.enrolled(actor).attribution_with_user, kind=kind, state=state, expires_at=expires_at
    )


def get_workspace(actor: Actor, kind: str, workspace_id: UUID, *, lock: bool = False) -> Workspace:
    found = own(actor).filter(kind=kind, pk=workspace_id)
    if not (workspace := (found.select_for_update() if lock else found).first()):
        raise NotFound(f"There is no such {kind}. It may have been closed, or have expired.")
    return workspace


@contextmanager
def changing(actor: Actor, kind: str, workspace_id: UUID) -> Iterator[dict[str, Any]]:
    with transaction.atomic():
        workspace = get_workspace(actor, kind, workspace_id, lock=True)
        yield workspace.state
        if len(canonical_json(workspace.state)) > LARGEST:
            raise Invalid(value=f"A {kind} may hold at most {LARGEST:,} characters of JSON.")
        workspace.save(update_fields=["state"])


def close(actor: Actor, kind: str, workspace_id: UUID) -> None:
    with transaction.atomic():
        get_workspace(actor, kind, workspace_id, lock=True).delete()
