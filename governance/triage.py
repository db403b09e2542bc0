"""Working through the queue as a team: what it lists, assigning, commenting, snoozing, and undoing."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from governance import audit, listings, ownership, payloads, people, reviews
from governance.actors import Actor
from governance.errors import Conflict, Invalid, Refusal
from governance.extensions import REVIEW_KINDS
from governance.models import AuditEvent, Review
from governance.secret_detection import refuse_credentials


def limit_per_source(found: QuerySet[Review]) -> QuerySet[Review]:
    """Only the first few of each kind from each actor, so that no one source buries the others."""
    place = Window(RowNumber(), partition_by=[F("actor"), F("kind")], order_by=[F("rank"), F("created_at")])
    first_few = found.order_by().annotate(place=place).filter(place__lte=reviews.MAX_PER_SOURCE)
    return found.filter(pk__in=first_few.values("pk"))


def floods(found: QuerySet[Review]) -> list[dict[str, object]]:
    sources = found.order_by().values("actor__name", "kind").annotate(more=Count("pk") - reviews.MAX_PER_SOURCE)
    largest = sources.filter(more__gt=0).order_by("-more")[:10]
    return [{**source, "label": REVIEW_KINDS[source["kind"]].label} for source in largest]


def counts(actor: Actor) -> dict[str, int]:
    mine = ownership.routed_to(actor.principal)
    return Review.objects.waiting().aggregate(waiting=Count("pk"), mine=Count("pk", mine))


def discussion(review: Review) -> list[AuditEvent]:
    """Return a review's comments and other events from the audit log, with earlier decisions that were undone."""
    events = AuditEvent.objects.filter(subject_id=review.id, refusal="")
    events = events.exclude(action__in=["review.open", "review.moot"])
    if review.closed_at:
        events = events.filter(created_at__lt=review.closed_at) | events.filter(action="review.comment")
    return list(events.select_related("actor", "payload").order_by("-created_at")[:100])[::-1]


def comment(*, actor: Actor, review_id: UUID, text: str) -> None:
    with audit.refusals(actor, "review.comment", review_id), transaction.atomic():
        actor.require_reviewer("comment on a review")
        review = reviews.get_review(actor, review_id)
        if not text.strip():
            raise Invalid(text="Write the comment first.")
        refuse_credentials(text, "comment")
        audit.record(actor, "review.comment", review.id, payloads.about(review.subject_id, reason=text))


def assign(*, actor: Actor, review_id: UUID, to: str) -> None:
    """Assign a review to a person, or with an empty name to nobody. That does not change who may decide it."""
    with audit.refusals(actor, "review.assign", review_id), transaction.atomic():
        actor.require_reviewer("assign a review")
        person = people.find_person(to) if to else None
        if person and not (person.can_review and person.is_active):
            raise Invalid(to=f"{person.name} cannot decide reviews.")
        _update(actor, review_id, assignee=person and person.principal)
        audit.record(actor, "review.assign", review_id, to=person.name if person else "")


def snooze(*, actor: Actor, review_id: UUID, until: datetime | None) -> None:
    with audit.refusals(actor, "review.snooze", review_id), transaction.atomic():
        actor.require_reviewer("snooze a review")
        if until and until <= timezone.now():
            raise Invalid(until="Must be in the future.")
        reviews.require_say_in(actor, reviews.get_review(actor, review_id))
        _update(actor, review_id, snoozed_until=until)
        audit.record(actor, "review.snooze", review_id, until=f"{until:%Y-%m-%d %H:%M} UTC" if until else "")


def _update(actor: Actor, review_id: UUID, **columns: object) -> None:
    reviews.require_open(reviews.get_review(actor, review_id))
    Review.objects.open().filter(pk=review_id).update(**columns)


@dataclass
class Bulk:
    done: list[str] = field(default_factory=list)  # Their tickets.
    problems: list[str] = field(default_factory=list)


def reject_all(*, actor: Actor, tickets: Collection[str], note: str = "") -> Bulk:
    """Reject reviews, each named by the ticket that it was listed with. There is no approving in bulk."""
    with audit.refusals(actor, "review.decide"):
        actor.require_reviewer("decide a review")
    refuse_credentials(note, "note")
    bulk = Bulk()
    for ticket in tickets:
        try:
            review = reviews.require_open(reviews.get_review(actor, listings.review_in(ticket)[0]))
            if not (kind := REVIEW_KINDS[review.kind]).rejection:
                raise Conflict(f"{review} is no request, and must be decided by itself.")
            reviews.require_say_in(actor, review)
            kind.reject(review, actor, note, ticket)
            bulk.done.append(ticket)
        except Refusal as refusal:
            bulk.problems.append(refusal.in_words)
    return bulk


def undo_all(*, actor: Actor, tickets: Collection[str]) -> Bulk:
    with audit.refusals(actor, "review.undo"):
        actor.require_reviewer("undo a decision")
    bulk = Bulk()
    for ticket in tickets:
        try:
            review_id, revision = listings.review_in(ticket)
            undo(actor=actor, review_id=review_id, revision=revision)
            bulk.done.append(ticket)
        except Refusal as refusal:
            bulk.problems.append(refusal.in_words)
    return bulk


def undo(*, actor: Actor, review_id: UUID, reason: str = "", revision: int | None = None) -> Review:
    """Undo a decision, so that the review waits again. Raises Conflict if what it decided has changed since."""
    with audit.refusals(actor, "review.undo", review_id):
        actor.require_reviewer("undo a decision")
        if not (review := reviews.get_review(actor, review_id)).action:
            raise Conflict("Nobody has decided this, so there is nothing to undo.")
        if revision not in (None, review.revision):
            raise Conflict(f"That was undone already, and {review.closed_by} has decided it again.")
        refuse_credentials(reason, "reason")
        reviews.require_say_in(actor, review)
        REVIEW_KINDS[review.kind].undo(review, actor, reason or "The decision was undone.")
    return review


def decided_since(review: Review) -> datetime:
    """Return when it was last opened or amended. Whatever names it after that time is the decision's doing."""
    actions = ["review.open", "review.amend", "review.undo"]
    steps = AuditEvent.objects.filter(subject_id=review.id, refusal="", action__in=actions)
    return steps.latest("created_at").created_at
