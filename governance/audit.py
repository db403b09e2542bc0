"""The audit log: every change, and every refusal of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from governance import payloads
from governance.actors import Actor
from governance.ciphers import Undecryptable
from governance.errors import Busy, Invalid, Refusal
from governance.models import AuditEvent, Payload


def event(
    actor: Actor, action: str, subject_id: UUID | None = None, payload: Payload | None = None, **details: Any
) -> AuditEvent:
    return AuditEvent(
        **actor.attribution_with_user, action=action, subject_id=subject_id, payload=payload, details=details
    )


def record(
    actor: Actor, action: str, subject_id: UUID | None = None, payload: Payload | None = None, **details: Any
) -> None:
    event(actor, action, subject_id, payload, **details).save(force_insert=True)


def record_refusal(actor: Actor, action: str, refusal: Refusal, subject_id: UUID | None = None) -> None:
    """Record a refusal, once. Malformed input and a busy server are left out: nothing was attempted."""
    if not refusal.audited and not isinstance(refusal, Invalid | Undecryptable | Busy):
        refusal.audited = True
        # The message may quote an entry, so it goes where text can be erased.
        refused = event(actor, action, subject_id, payloads.about(subject_id, reason=refusal.message))
        refused.refusal = refusal.code
        refused.save(force_insert=True)


@contextmanager
def refusals(actor: Actor, action: str, subject_id: UUID | None = None) -> Iterator[None]:
    """Record any Refusal that passes. Wrap it around a service's transaction, so the row outlives the rollback."""
    try:
        yield
    except Refusal as refusal:
        record_refusal(actor, action, refusal, subject_id)
        raise
