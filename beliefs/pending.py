"""What of beliefs waits for a person: contradictions, rival claims, and writes that are held."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from beliefs import reads, store
from beliefs.ledger import Ledger
from beliefs.models import Belief, Evidence, Rivalry, Status
from beliefs.truth import BOTH, TRUE
from governance import reviews
from governance.actors import Actor
from governance.locks import hold_lock
from governance.models import Payload, Review, Role
from governance.models.history import digest_of
from memory.cells.pending import RANK_OF_MEMORIES, RANK_OF_OTHERS

CONTESTED, RIVALS = DISPUTES = ("contested_belief", "rival_beliefs")
QUARANTINED, SHARED = HOLDS = ("belief_quarantine", "shared_belief")


def hold(actor: Actor, what: Belief | Evidence) -> Review:
    belief = what if isinstance(what, Belief) else what.belief
    return reviews.open_review(
        actor,
        kind=QUARANTINED if what.status == Status.QUARANTINED else SHARED,
        rank=RANK_OF_OTHERS,
        subject_id=belief.id,
        fingerprint=what.id.hex,
        payload=Payload.objects.create(content=belief.claim),
        details={} if what is belief else {"evidence": str(what.id)},
    )


def hold_review_id(what: Belief | Evidence) -> str:
    return str(Review.objects.filter(kind__in=HOLDS, fingerprint=what.id.hex).latest("created_at").id)


def link(actor: Actor, belief: Belief, rivals: Iterable[Belief]) -> None:
    pairs = (sorted((belief, other), key=lambda side: side.sequence) for other in rivals)
    links = [Rivalry(**actor.attribution, older=older, newer=newer) for older, newer in pairs]
    Rivalry.objects.bulk_create(links, ignore_conflicts=True)


def ids_in(review: Review) -> list[UUID]:
    return [review.subject_id, *map(UUID, review.details.get("rivals", []))]


def beliefs_in_review(review: Review) -> list[Belief]:
    return list(Belief.objects.select_related("owner").filter(pk__in=ids_in(review)).order_by("sequence"))


def are_disputed(ids: Sequence[UUID], ledger: Ledger) -> bool:
    """Whether these are one belief that is `both`, or two rivals that each have support."""
    return all(ledger.standing(pk).state in ((BOTH,) if len(ids) == 1 else (TRUE, BOTH)) for pk in ids)


def is_disputed(beliefs: Sequence[Belief], ledger: Ledger | None = None) -> bool:
    ids = [belief.id for belief in beliefs]
    return all(belief.status == Status.ACTIVE for belief in beliefs) and are_disputed(ids, ledger or Ledger(ids))


def open_or_close_reviews(actor: Actor, changed: Belief) -> list[Review]:
    """Bring the queue up to date for a belief and all that rests on it. Returns the reviews that it opened."""
    beliefs = [changed, *reads.derived_from(replace(actor, role=Role.VIEWER), [changed.id])]
    links = list(reads.rivalries([belief.id for belief in beliefs]).select_related("older", "newer"))
    # A summary is contested only because a belief that it cites is, and that one is queued.
    groups = [[belief] for belief in beliefs if belief is changed or not belief.is_summary]
    groups += [[pair.older, pair.newer] for pair in links]
    if len(groups) > 1:  # These may lie under other locks, whose holders must not settle them at the same time.
        hold_lock("belief disputes")
    ledger, opened = Ledger(belief.id for group in groups for belief in group), []
    for group in groups:
        kind = DISPUTES[len(group) - 1]
        about = Review.objects.filter(kind=kind, subject_id=group[-1].id, details=_details_of(group))
        if not is_disputed(group, ledger):
            for review in about.open().select_for_update(no_key=True):
                reviews.close(review, actor, Review.Status.MOOT)
        elif not about.filter(
            Q(status=Review.Status.OPEN)
            | Q(status=Review.Status.APPROVED, fingerprint=dispute_fingerprint(group, ledger))
        ).exists():
            opened.append(_open_dispute(actor, group))
    return [review for review in opened if review.actor == actor.principal]


def _details_of(group: Sequence[Belief]) -> dict[str, list[str]]:
    return {"rivals": [str(belief.id) for belief in group[:-1]]}


def dispute_fingerprint(group: Sequence[Belief], ledger: Ledger) -> str:
    """Hash what a person accepts. A contradiction comes back when a source joins or leaves it; rivals never do."""
    sides = {(str(item.source), item.supports) for item in ledger.counting(group[0].id)} if len(group) == 1 else set()
    return digest_of([[belief.id for belief in group], sorted(sides)])


def _open_dispute(actor: Actor, group: Sequence[Belief]) -> Review:
    # An agent is told of its own reviews, so one that involves what it may not read is not its own.
    readable = reads.live(actor).filter(pk__in=[belief.id for belief in group]).count() == len(group)
    return reviews.open_review(
        actor if readable else Actor.maintenance(),
        kind=DISPUTES[len(group) - 1],
        rank=RANK_OF_MEMORIES,
        subject_id=group[-1].id,
        payload=Payload.objects.create(content=group[-1].claim),
        details=_details_of(group),
    )


def close_if_resolved(review: Review) -> None:
    """Close the review if its dispute has ended, as decay can end one without any write."""
    if review.is_open and not is_disputed(group := beliefs_in_review(review)):
        with transaction.atomic():
            store.lock_beliefs(*group)
            if not is_disputed(group):
                reviews.close_as_moot(review)
