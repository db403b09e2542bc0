"""The one review queue. Apps register their kinds of review; this module opens, shows and decides them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from textwrap import shorten
from typing import Any, final
from uuid import UUID

from django.core import signing
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance import access, approvals, audit, constitution, ownership, payloads
from governance.actors import Actor
from governance.decisions import SIGNER_SALT, Action, Decision, ReviewDisplay
from governance.errors import Conflict, Invalid, NotFound, Stale
from governance.extensions import REVIEW_KINDS
from governance.listings import Lister, listings_of
from governance.models import Review
from governance.notices import webhooks
from governance.secret_detection import masked, refuse_credentials

TRIES = 3
MAX_PER_SOURCE = 20  # Reviews of one kind from one actor that the queue lists, and that webhooks announce.
# Not the assignee or a snooze, which may have changed since the review was read.
DECIDED = ("status", "action", "closed_by", "closed_at", "note", "details", "payload", "fingerprint")


class Moved(Exception):
    """Something that a decision rests on changed before it was locked. The decision is then tried afresh."""


# Opens a transaction with the review and its entries locked, and closes the review at the end of it. It gives a
# function that closes the review sooner.
Commit = Callable[[], AbstractContextManager[Callable[[], None]]]


class ReviewKind(ABC):
    """A kind says what is shown, what is locked and what each action changes. Deciding is the same for all."""

    outcomes: Mapping[str, str]  # For each action, what to tell the reviewer once it is done.
    rejection = ""  # The action of a bulk rejection, if this kind has one.
    lister = Lister()

    def __init__(self, name: str, label: str) -> None:
        self.name = name
        self.label = label

    @abstractmethod
    def show(self, review: Review) -> ReviewDisplay: ...

    @abstractmethod
    def changes_since(self, seen: Mapping[str, int], now: ReviewDisplay) -> list[str]:
        """Who changed what, in sentences, since the versions that were `seen`."""

    @abstractmethod
    def lock_entries(self, review: Review, versions: Mapping[str, int]) -> bool:
        """Lock the entries that a decision may change. False if one is no longer at its version."""

    @abstractmethod
    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        """Do slow work first, then make the change inside `with commit():`. An action may also do nothing."""

    def offered(self, display: ReviewDisplay, decision: Decision) -> list[Action]:
        return display.actions

    def is_moot(self, review: Review, subject: Any) -> bool:
        """Whether a change to its subject has left nothing to decide."""
        return False

    def close_if_moot(self, review: Review) -> None:  # noqa: B027
        """For a kind whose reviews can end with no write, as by the passing of time. The review is open."""

    def amend(self, review: Review, decision: Decision) -> None:
        """Put `decision.content` in place of the proposed text, and leave the review open."""
        raise Invalid(content="This kind of review has no proposed text to edit.")

    def reject(self, review: Review, actor: Actor, note: str, ticket: str) -> None:
        """Reject a review that was only seen in a list. Raises Stale unless it is as the `ticket` has it."""
        token = close_if_moot_and_show(review).token
        require_as_listed(review, ticket)
        self.decide(review, Decision(actor, self.rejection, token, note))

    def undo(self, review: Review, actor: Actor, reason: str) -> None:
        """In one transaction, put back what the decision changed, as new versions, and `reopen`."""
        raise Conflict("A decision of this kind cannot be undone.")

    @final
    def decide(self, review: Review, decision: Decision) -> None:
        """Confirm the token, check the action, lock, carry it out and close."""

        def attempt(display: ReviewDisplay) -> None:
            action = _require_offered(decision.action, self.offered(display, decision))
            approvals.settle(display, decision, action)
            commit = partial(self.commit_and_close, review, display.versions, decision, action)
            self.carry_out(display, decision, commit)
            if review.is_open:
                with commit():
                    pass

        self.with_confirmed_display(review, decision.token, attempt)

    @final
    def with_confirmed_display(self, review: Review, token: str, attempt: Callable[[ReviewDisplay], None]) -> None:
        """Call `attempt` with what the token was issued for, and again if it raises Moved. Otherwise raise Stale."""
        for _ in range(TRIES):
            _confirm(display := close_if_moot_and_show(review), token)
            try:
                return attempt(display)
            except Moved:
                review.refresh_from_db()
        raise Stale("This kept changing while it was checked, so nothing was decided. Try again.")

    @final
    @contextmanager
    def commit_if_unchanged(self, review: Review, versions: Mapping[str, int]) -> Iterator[None]:
        """A transaction with the entries and the review locked. Raises Moved if any has changed."""
        with transaction.atomic():
            if not (self.lock_entries(review, versions) and _lock(review)):
                raise Moved
            yield

    @final
    @contextmanager
    def commit_and_close(
        self, review: Review, versions: Mapping[str, int], decision: Decision, action: Action
    ) -> Iterator[Callable[[], None]]:
        close_now = partial(close, review, decision.actor, action.status, action=action.name, note=decision.note)
        with self.commit_if_unchanged(review, versions):
            yield close_now
            if review.is_open:
                close_now()


def register(kind: ReviewKind) -> None:
    REVIEW_KINDS.register(kind.name, kind)


def visible_to(actor: Actor) -> QuerySet[Review]:
    reviews = Review.objects.select_related("actor", "payload", "note", "closed_by", "amended_by", "assignee")
    return reviews.filter(access.done_by(actor))


def get_review(actor: Actor, review_id: UUID) -> Review:
    if not (review := visible_to(actor).filter(pk=review_id).first()):
        raise NotFound("There is no such review.")
    return review


def close_if_moot_and_show(review: Review) -> ReviewDisplay:
    if review.is_open:
        REVIEW_KINDS[review.kind].close_if_moot(review)
    display = REVIEW_KINDS[review.kind].show(review)
    display.owners = ownership.of_reviews([review])[0] if display.owners is None else display.owners
    return display


def open_review(actor: Actor, **columns: Any) -> Review:
    review = Review.objects.create(**actor.attribution_with_user, **columns)
    audit.record(actor, "review.open", review.id, review.payload, kind=review.kind)
    _announce_opened(review)
    return review


def _announce_opened(review: Review) -> None:
    if (listening := webhooks.listening_for(webhooks.OPENED, review)) and not _is_overflow(review):
        webhooks.announce(listening, review, REVIEW_KINDS[review.kind].label)


def _is_overflow(review: Review) -> bool:
    same_source = Review.objects.open().filter(actor=review.actor, kind=review.kind)
    return same_source[: MAX_PER_SOURCE + 1].count() > MAX_PER_SOURCE


def has_queue_capacity(actor: Actor, kinds: Collection[str], more: int = 0) -> bool:
    """Whether the actor's waiting requests of these kinds, and so many more, are within the limit."""
    most = constitution.current().conflicts.open_requests
    waiting = Review.objects.open().filter(kind__in=kinds)
    # A key for any agent could otherwise go on under new names.
    by_key = waiting.filter(key=actor.key).count() if actor.key and not actor.key.principal else 0
    own = waiting.filter(actor=actor.principal).count()
    return actor.can_review or (own + more <= most and by_key + more <= 10 * most)


def require_queue_capacity(actor: Actor, kinds: Collection[str]) -> None:
    """Raise Conflict if too many requests wait. Call it after opening one of `kinds`, in the same transaction."""
    if not has_queue_capacity(actor, kinds):
        most = constitution.current().conflicts.open_requests
        raise Conflict(
            f"Too many requests of yours already wait for a person: an agent may have {most}, and a key {10 * most}. "
            "Send this again once some are decided.",
            code="too_many_requests",
        )


def decide(*, review_id: UUID, decision: Decision) -> Review:
    with audit.refusals(decision.actor, "review.decide", review_id):
        decision.actor.require_reviewer("decide a review")
        refuse_credentials(decision.note, "note")
        review = require_open(get_review(decision.actor, review_id))
        if not _waits_for_another(review, decision):
            REVIEW_KINDS[review.kind].decide(review, decision)
    return get_review(decision.actor, review_id)


def _waits_for_another(review: Review, decision: Decision) -> bool:
    """Return True if this only records one person's part in a decision that takes several."""
    is_owned = ownership.is_bound(decision.actor) and ownership.any_owners()
    if not (is_owned or constitution.current().conflicts.second_approver):
        return False
    display = close_if_moot_and_show(review)
    if any(action.declines and action.name == decision.action for action in display.actions):
        return False
    _confirm(display, decision.token)
    _require_offered(decision.action, REVIEW_KINDS[review.kind].offered(display, decision))
    if not (noted := approvals.part_of(display, decision)):
        return False
    with transaction.atomic():
        if not (_lock(review) and Review.objects.filter(pk=review.pk, details=review.details).exists()):
            raise Stale("Someone else has just decided this, or had their say. Look again.")
        review.details |= noted
        review.save(update_fields=["details"])
        note = payloads.about(review.subject_id, reason=decision.note) if decision.note else None
        audit.record(decision.actor, "review.endorse", review.id, note, kind=review.kind)
    return True


def amend(*, review_id: UUID, decision: Decision) -> Review:
    with audit.refusals(decision.actor, "review.amend", review_id):
        decision.actor.require_reviewer("edit what is under review")
        refuse_credentials(decision.note, "note")
        review = require_open(get_review(decision.actor, review_id))
        require_say_in(decision.actor, review)
        REVIEW_KINDS[review.kind].amend(review, decision)
    return get_review(decision.actor, review_id)


def require_say_in(actor: Actor, review: Review) -> None:
    """For what can be done without showing the review: an edit, a snooze, a rejection from a list, an undo."""
    if ownership.is_bound(actor):
        approvals.require_say(actor, ownership.of_reviews([review])[0])


def require_open(review: Review) -> Review:
    if review.status == Review.Status.MOOT:
        raise Conflict("This review has closed: there is nothing left to decide.", code="review_closed")
    if not review.is_open:
        raise Conflict(f"{review.closed_by} has already {review.status} this.", code="review_closed")
    return review


def require_as_listed(review: Review, ticket: str) -> None:
    if (listing := listings_of([require_open(review)])[0]).ticket != ticket:
        raise Stale(f"“{shorten(masked(listing.text), 80)}” has been edited since it was listed, so it still waits.")


def _confirm(display: ReviewDisplay, token: str) -> None:
    """Refuse a decision that was made on anything but what would be shown now."""
    review = require_open(display.review)
    try:
        seen, also_seen = signing.Signer(salt=SIGNER_SALT).unsign_object(token)
    except signing.BadSignature:
        seen, also_seen = {}, {}
    if seen.get("review") != str(review.id):
        problem = "This token was not issued for this review. Fetch the review again."
        raise Stale(problem, fields={"token": [problem]})
    changes = REVIEW_KINDS[review.kind].changes_since(seen["versions"] | also_seen, display)
    if changes or seen != display.basis:
        if seen["revision"] != review.revision and review.amended_by:
            changes.insert(0, f"{review.amended_by} edited the proposed text.")
        raise Stale(" ".join(["This review changed after you saw it, so nothing was decided.", *changes]))


def _require_offered(name: str, offered: list[Action]) -> Action:
    by_name = {action.name: action for action in offered}
    if name not in by_name:
        raise Invalid(action=f"This review offers: {', '.join(by_name)}.")
    return by_name[name]


def _lock(review: Review) -> bool:
    """Lock the review's row. False if it was amended or closed since it was read."""
    unchanged = Review.objects.open().filter(pk=review.pk, revision=review.revision)
    return bool(unchanged.select_for_update(no_key=True).values_list("pk"))


def close(review: Review, actor: Actor, status: str, *, action: str = "", note: str = "") -> None:
    review.status, review.action = status, action
    review.closed_by, review.closed_at = actor.principal, timezone.now()
    review.note = payloads.about(review.subject_id, reason=note) if note else None
    review.save(update_fields=DECIDED)
    audit.record(actor, f"review.{action or status}", review.id, review.note, kind=review.kind)
    if action and (listening := webhooks.listening_for(webhooks.DECIDED, review)):
        webhooks.announce(listening, review, REVIEW_KINDS[review.kind].label)


def close_as_moot(review: Review) -> None:
    """Close the review, unless it was amended or closed since it was read. Either way, read it again."""
    with transaction.atomic():
        if _lock(review):
            close(review, Actor.maintenance(), Review.Status.MOOT)
    review.refresh_from_db()


def reopen(review: Review, actor: Actor, reason: str) -> None:
    """Reopen a decided review, or raise Stale. Its new revision voids every token and endorsement from before."""
    if not Review.objects.filter(pk=review.pk, closed_at=review.closed_at).select_for_update(no_key=True):
        raise Stale("Someone else has just undone this.")
    review.status, review.action, review.revision = Review.Status.OPEN, "", review.revision + 1
    review.closed_by = review.closed_at = review.note = review.snoozed_until = None
    review.save()
    audit.record(actor, "review.undo", review.id, payloads.about(review.subject_id, reason=reason), kind=review.kind)
    _announce_opened(review)
