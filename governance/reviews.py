"""The one review queue. Apps register their kinds of review; this module opens, shows and decides them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.core import signing
from django.db.models import QuerySet
from django.utils import timezone

from governance import audit, payloads
from governance.actors import Actor
from governance.errors import Conflict, Invalid, NotFound, Stale
from governance.models import Review

SIGNER_SALT = "review"


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    shortcut: str
    style: str = ""


@dataclass
class Showing:
    """A review as it stands now: all that a decision rests on."""

    review: Review
    sentence: str
    template: str
    context: Mapping[str, Any]
    entries: Mapping[str, Any]
    actions: list[Action] = field(default_factory=list)
    versions: Mapping[str, int] = field(default_factory=dict)
    # Shown for reference: a change to one of these voids the token, but a new one beside them does not.
    also_shown: Mapping[str, int] = field(default_factory=dict)
    editable_text: str | None = None
    editing: str = ""  # The label of a text that is written for one action, rather than amended.

    @property
    def basis(self) -> dict[str, Any]:
        return {
            "review": str(self.review.id),
            "revision": self.review.revision,
            "versions": dict(sorted(self.versions.items())),
            "actions": [action.name for action in self.actions],
        }

    @property
    def token(self) -> str:
        return signing.Signer(salt=SIGNER_SALT).sign_object([self.basis, self.also_shown], compress=True)


@dataclass(frozen=True)
class Decision:
    actor: Actor
    action: str
    token: str
    note: str = ""
    content: str | None = None


class ReviewKind(ABC):
    outcomes: Mapping[str, str]  # For each action, what to tell the reviewer once it is done.

    def __init__(self, name: str, label: str) -> None:
        self.name = name
        self.label = label

    @abstractmethod
    def show(self, review: Review) -> Showing: ...

    @abstractmethod
    def decide(self, review: Review, decision: Decision) -> None:
        """Call `confirm`; then, in one transaction, lock what was shown, make the change and `close`."""

    def amend(self, review: Review, decision: Decision) -> None:
        """Put `decision.content` in place of the proposed text, and leave the review open."""
        raise Invalid(content="This kind of review has no proposed text to edit.")

    @abstractmethod
    def changes_since(self, seen: Mapping[str, int], now: Showing) -> list[str]:
        """Who changed what, in sentences, since the versions that were `seen`."""


KINDS: dict[str, ReviewKind] = {}


def register(kind: ReviewKind) -> None:
    KINDS[kind.name] = kind


def visible_to(actor: Actor) -> QuerySet[Review]:
    reviews = Review.objects.select_related("actor", "payload", "note", "closed_by", "amended_by")
    return reviews if actor.is_person else reviews.filter(actor=actor.principal)


def get_review(actor: Actor, review_id: UUID) -> Review:
    if not (review := visible_to(actor).filter(pk=review_id).first()):
        raise NotFound("There is no such review.")
    return review


def show(review: Review) -> Showing:
    return KINDS[review.kind].show(review)


def open_review(actor: Actor, **columns: Any) -> Review:
    review = Review.objects.create(**actor.attribution, **columns)
    audit.record(actor, "review.open", review.id, review.payload, kind=review.kind)
    return review


def decide(*, review_id: UUID, decision: Decision) -> Review:
    with audit.refusals(decision.actor, "review.decide", review_id):
        decision.actor.require_reviewer("decide a review")
        review = require_open(get_review(decision.actor, review_id))
        KINDS[review.kind].decide(review, decision)
    return get_review(decision.actor, review_id)


def amend(*, review_id: UUID, decision: Decision) -> Review:
    with audit.refusals(decision.actor, "review.amend", review_id):
        decision.actor.require_reviewer("edit what is under review")
        review = require_open(get_review(decision.actor, review_id))
        KINDS[review.kind].amend(review, decision)
    return get_review(decision.actor, review_id)


def require_open(review: Review) -> Review:
    if review.status == Review.Status.MOOT:
        raise Conflict("This review has closed: there is nothing left to decide.", code="review_closed")
    if not review.is_open:
        raise Conflict(f"{review.closed_by} has already {review.status} this.", code="review_closed")
    return review


def confirm(showing: Showing, token: str) -> None:
    """Refuse a decision that was made on anything but what would be shown now."""
    review = require_open(showing.review)
    try:
        seen, also_seen = signing.Signer(salt=SIGNER_SALT).unsign_object(token)
    except signing.BadSignature:
        seen, also_seen = {}, {}
    if seen.get("review") != str(review.id):
        problem = "This token was not issued for this review. Fetch the review again."
        raise Stale(problem, fields={"token": [problem]})
    changes = KINDS[review.kind].changes_since(seen["versions"] | also_seen, showing)
    if changes or seen != showing.basis:
        if seen["revision"] != review.revision:
            changes.insert(0, f"{review.amended_by} edited the proposed text.")
        raise Stale(" ".join(["This review changed after you saw it, so nothing was decided.", *changes]))


def require_offered(action: str, offered: list[Action]) -> None:
    if action not in (names := [each.name for each in offered]):
        raise Invalid(action=f"This review offers: {', '.join(names)}.")


def lock(review: Review) -> bool:
    """Lock the review's row. False if it was amended or closed since it was read."""
    unchanged = Review.objects.open().filter(pk=review.pk, revision=review.revision)
    return bool(unchanged.select_for_update(no_key=True).values_list("pk"))


def close(review: Review, actor: Actor, status: str, *, action: str = "", note: str = "") -> None:
    review.status, review.action = status, action
    review.closed_by, review.closed_at = actor.principal, timezone.now()
    review.note = payloads.about(review.subject_id, reason=note) if note else None
    review.save()
    audit.record(actor, f"review.{action or status}", review.id, review.note, kind=review.kind)
