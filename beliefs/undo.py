"""An agent's evidence and claims, for "undo this agent". Unlike what is retracted, no agent sees them afterwards."""

from collections.abc import Iterator
from functools import partial

from django.db import transaction

from beliefs import retraction, store
from beliefs.models import WAITING, Belief, BeliefVersion, Evidence, Status
from governance.actors import Actor
from memory.safety.undo import AT_ONCE, ExternalItem, Target


def written_by(target: Target) -> Iterator[ExternalItem]:
    standing = (Status.ACTIVE, Status.RETRACTED, *WAITING)
    theirs = Evidence.objects.filter(target.condition)
    created = BeliefVersion.objects.filter(target.condition, number=1).values("belief")
    for belief in Belief.objects.filter(pk__in=created, status__in=standing).order_by("-sequence")[:AT_ONCE]:
        other = belief.evidence.filter(status=Status.ACTIVE).exclude(pk__in=theirs).first()
        url, remove = belief.get_absolute_url(), partial(_remove_belief, belief)
        contributor = other.actor if other else None
        yield ExternalItem(f"{belief.id}:{belief.version}", "Belief", belief.claim, url, contributor, remove)
    items = theirs.filter(status__in=standing, belief__status__in=standing).select_related("belief", "payload")
    for item in items.order_by("-created_at")[:AT_ONCE]:
        text = f"{item} ({'for' if item.supports else 'against'} “{item.belief}”)"
        url = item.belief.get_absolute_url()
        yield ExternalItem(str(item.id), "Evidence", text, url, None, partial(_remove_evidence, item))


@transaction.atomic
def _remove_belief(belief: Belief, actor: Actor, reason: str) -> None:
    store.lock_beliefs(belief)
    retraction.remove(actor, belief, "undid", reason)


def _remove_evidence(item: Evidence, actor: Actor, reason: str) -> None:
    retraction.withdraw(actor, item, Status.DELETED, "undid", reason)
