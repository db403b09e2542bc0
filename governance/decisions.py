"""What a reviewer is shown and offered, and what they choose."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.core import signing

from governance.actors import Actor
from governance.models import Review
from governance.ownership import Owners

SIGNER_SALT = "review"


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    shortcut: str
    style: str = ""
    declines: bool = False  # It turns a request down, and changes nothing for agents.
    status: str = Review.Status.APPROVED  # What it closes the review as.
    may_expire: bool = False  # Whether a decision can say until when.


@dataclass
class ReviewDisplay:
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
    authors: Collection[UUID] | None = None  # Of a change to a critical rule. None for any other.
    # Each must agree, unless the request is turned down. By default, they are those of the review's rules.
    owners: list[Owners] | None = None
    other_owners: list[Owners] = field(default_factory=list)  # Of the rules that stand in its way.
    agreed: list[Owners] = field(default_factory=list)  # Those of `owners` among whom is whoever asked.

    @property
    def can_be_rejected(self) -> bool:
        return any(action.name == "reject" for action in self.actions)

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
    keep: Collection[UUID] = ()  # Entries that the action would replace, and that are to stay.
    expires_at: datetime | None = None

    @property
    def choice(self) -> dict[str, Any]:
        """What two people must have the same of, to agree."""
        until = self.expires_at and self.expires_at.astimezone(UTC).isoformat()
        return {"action": self.action, "keep": sorted(map(str, self.keep)), "expires_at": until}
