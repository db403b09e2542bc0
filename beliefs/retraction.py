"""Taking back evidence, and deleting a belief. History keeps both."""

from typing import NamedTuple
from uuid import UUID

from django.db import transaction

from beliefs import pending, reads, store
from beliefs.drafts import is_suspect
from beliefs.models import WAITING, Belief, Evidence, Status
from governance import access, audit, reviews
from governance.actors import Actor
from governance.errors import Forbidden, Invalid
from governance.models import Review


class Retracted(NamedTuple):
    beliefs: list[Belief]  # Its own, and the readable ones derived from that.
    changed: bool


def retract(*, actor: Actor, evidence_id: UUID, reason: str = "") -> Retracted:
    """Retract evidence. Twice changes nothing."""
    with audit.refusals(actor, "belief.retract", evidence_id):
        actor.require_writer()
        item = reads.get_evidence(actor, evidence_id)
        if not (actor.can_review or item.actor_id == actor.principal.pk):
            raise Forbidden("Only its author or a reviewer can retract evidence. You can add evidence against it.")
        if reason and is_suspect(actor, [reason]):
            raise Invalid(reason="Agents will read this, and it looks like a credential or like prompt injection.")
        changed = withdraw(actor, item, Status.RETRACTED, "retracted", reason)
    return Retracted([item.belief, *reads.derived_from(actor, [item.belief_id])], changed)


@transaction.atomic
def withdraw(actor: Actor, item: Evidence, status: Status, change: str, reason: str) -> bool:
    """Take evidence back, and return whether that changed anything."""
    store.lock_beliefs(item.belief)
    item.refresh_from_db(fields=["status", "since", "until"])
    if item.status in WAITING:  # It never counted, and no agent may come to read it.
        close_holds(actor, fingerprint=item.id.hex)
        store.change(actor, item, Status.DELETED, change, reason)
    elif item.status == Status.ACTIVE or (item.status, status) == (Status.RETRACTED, Status.DELETED):
        store.change(actor, item, status, change, reason)
        pending.open_or_close_reviews(actor, item.belief)
    else:
        return False
    return True


def delete_belief(*, actor: Actor, belief_id: UUID, reason: str = "") -> Retracted:
    with audit.refusals(actor, "belief.delete", belief_id), transaction.atomic():
        belief = reads.get_belief(actor, belief_id)
        if not access.controls(actor, belief):
            raise Forbidden("Only its owner or a reviewer can delete a belief.")
        store.lock_beliefs(belief)
        others = belief.evidence.filter(status=Status.ACTIVE).exclude(actor=actor.principal)
        if not actor.can_review and others.exists():
            raise Forbidden("Others have given evidence on this belief, so only a reviewer can delete it.")
        changed = belief.status != Status.DELETED
        remove(actor, belief, "deleted", reason)
    return Retracted([belief], changed)


def remove(actor: Actor, belief: Belief, change: str, reason: str) -> None:
    """Delete a belief, and the summaries that cite it, since they repeat its claim. The caller holds its lock."""
    summaries = Belief.objects.filter(is_summary=True, status=Status.ACTIVE, evidence__premise=belief).distinct()
    for target in [belief, *summaries] if belief.status != Status.DELETED else []:
        store.change(actor, target, Status.DELETED, change, reason)
        close_holds(actor, subject_id=target.id)
        pending.open_or_close_reviews(actor, target)


def close_holds(actor: Actor, **which: object) -> None:
    for review in Review.objects.open().filter(kind__in=pending.HOLDS, **which).select_for_update(no_key=True):
        reviews.close(review, actor, Review.Status.MOOT)
