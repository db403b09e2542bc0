"""The worker's jobs for beliefs."""

from itertools import islice

from django.db import transaction
from django.utils import timezone

from beliefs import index, matching, pending, reads, store
from beliefs.ledger import Ledger
from beliefs.models import Belief, ClaimIndex, Status, Workspace
from governance.actors import Actor
from governance.models import Review, Role, Visibility
from governance.schedules import every
from memory.rules.delivery import compatible_with_tags

JUDGE, EMBED, TIDY = "Judge waiting claims", "Embed claims for a new model", "Tidy beliefs"


def register() -> None:
    every(1, JUDGE, "beliefs.jobs.judge_next", "claims judged")
    every(10, EMBED, "beliefs.jobs.embed_again", "claims embedded")
    every(10, TIDY, "beliefs.jobs.tidy")


def judge_next() -> int:
    """Find the rivals of one belief that was written while the judge was away, or that has been released."""
    belief = Belief.objects.select_related("owner").filter(index__judged=False, status=Status.ACTIVE).first()
    return int(bool(belief and find_rivals(belief)))


def find_rivals(belief: Belief) -> bool:
    actor, private = Actor.maintenance(), belief.visibility == Visibility.PRIVATE and belief.owner.is_agent
    reader = Actor(belief.owner, end_user=belief.end_user) if private else Actor(actor.principal, Role.VIEWER)
    among = (
        reads.live(reader).filter(compatible_with_tags(belief.tags), end_user=belief.end_user_id).exclude(pk=belief.pk)
    )
    if not (found := matching.neighbours(among, belief.claim)).judged:
        return False
    with transaction.atomic():
        store.lock_beliefs(belief)
        index.row_for(belief, found.vector, judged=True).save()
        pending.link(actor, belief, [] if belief.is_summary else found.rivals)
        pending.open_or_close_reviews(actor, belief)
    return True


def embed_again() -> int:
    rows = list(ClaimIndex.objects.filter(index.of_another_model()).select_related("belief")[:100])
    for row in rows:
        fresh = index.row_for(row.belief, index.vector_of(row.belief.claim), judged=row.judged)
        ClaimIndex.objects.filter(pk=row.pk).update(embedding=fresh.embedding, space=fresh.space)
    return len(rows)


def tidy() -> int:
    """Close the disputes that decay has ended, and drop expired frames and sandboxes. It is done in one step."""
    Workspace.objects.filter(expires_at__lte=timezone.now()).delete()
    disputes = Review.objects.open().filter(kind__in=pending.DISPUTES).iterator()
    while batch := {review: pending.ids_in(review) for review in islice(disputes, 1000)}:
        ledger = Ledger(pk for ids in batch.values() for pk in ids)
        for review in (review for review, ids in batch.items() if not pending.are_disputed(ids, ledger)):
            pending.close_if_resolved(review)
    return 0
