"""Decisions that take more than one person: an owner of each rule at stake, and a second for a critical rule.

Each person's part is noted in the review, and lapses when anything that they were shown changes.
"""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from governance import constitution, ownership
from governance.actors import Actor
from governance.decisions import Action, Decision, ReviewDisplay
from governance.errors import Forbidden, Invalid
from governance.models import Review
from governance.models.history import digest_of
from governance.ownership import Owners

Part = dict[str, Any]  # A person's id and name, what they chose, and the digest of what they saw.


def endorsement(display: ReviewDisplay) -> Part | None:
    """The choice of the first of two reviewers."""
    endorsed = display.review.details.get("endorsed")
    return endorsed if endorsed and endorsed["basis"] == digest_of(display.basis) else None


def consents(display: ReviewDisplay) -> list[Part]:
    """The choices of the owners who have had their say."""
    return [part for part in display.review.details.get("consents", []) if part["basis"] == digest_of(display.basis)]


def approvers(review: Review) -> list[str]:
    """The names of those who agreed to a decision before the one who made it."""
    parts = [*review.details.get("consents", []), *filter(None, [review.details.get("endorsed")])]
    return list(dict.fromkeys(part["name"] for part in parts))


def needed(display: ReviewDisplay) -> list[Owners]:
    return list(dict.fromkeys([*(display.owners or ()), *display.other_owners]))


def awaited(display: ReviewDisplay, parts: Sequence[Part] | None = None) -> list[Owners]:
    """The owners of whom none has agreed yet."""
    names = [part["name"] for part in (consents(display) if parts is None else parts)]
    waiting = (owners for owners in needed(display) if owners not in display.agreed or owners in display.other_owners)
    return [owners for owners in waiting if not any(map(owners.include, names))]


def require_say(actor: Actor, concerned: list[Owners]) -> None:
    """Raise Forbidden if there are owners, and the actor is none of them."""
    if concerned and ownership.lacking(actor, concerned) == concerned:
        raise ownership.refusal(concerned, "decide this")


def part_of(display: ReviewDisplay, decision: Decision) -> dict[str, Any]:
    """Return what to note in the review, if an approval needs someone else's too. Raises Forbidden."""
    actor, person = decision.actor, decision.actor.principal
    require_say(actor, needed(display))
    mine = {"id": str(person.pk), "name": person.name, "basis": digest_of(display.basis)} | decision.choice
    others = [part for part in consents(display) if part["id"] != mine["id"]]
    agreeing = [part for part in others if _agrees(part, decision)]
    noted: dict[str, Any] = {}
    if ownership.lacking(actor, awaited(display, agreeing)):
        noted["consents"] = [*others, mine]
    if constitution.current().conflicts.second_approver and display.authors is not None:
        if person.pk in display.authors:
            raise Forbidden("This is a critical rule, and you wrote it. Someone else must approve it.", code="own_rule")
        if decision.content not in (None, display.editable_text):
            raise Invalid(content="Save the edit first. Someone else then approves it.")
        first = endorsement(display)
        if not (display.authors or agreeing or (first and first["id"] != mine["id"] and _agrees(first, decision))):
            noted |= {"endorsed": mine, "consents": [*others, mine]}
    if (noted or agreeing) and decision.content not in (None, display.editable_text):
        raise Invalid(content="Save the edit first. The other owners then approve it as it stands.")
    return noted


def settle(display: ReviewDisplay, decision: Decision, action: Action) -> None:
    """Check a decision that is about to be made, and keep in the review only the parts that belong to it."""
    if action.declines:
        require_say(decision.actor, needed(display))
    if decision.expires_at and not action.may_expire:
        raise Invalid(expires_at="Only an exception is granted until some time.")
    if decision.expires_at and decision.expires_at <= timezone.now():
        raise Invalid(expires_at="Must be in the future.")
    details, first = display.review.details, endorsement(display)
    if not (first and first["action"] == decision.action):
        details.pop("endorsed", None)
    if "consents" in details:
        details["consents"] = [part for part in consents(display) if _agrees(part, decision)]


def _agrees(part: Part, decision: Decision) -> bool:
    return all((part.get(name) or None) == (value or None) for name, value in decision.choice.items())
