"""Reviews as lists show them, and finding them by those texts. Nothing here runs the judge."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from governance.errors import Invalid
from governance.extensions import REVIEW_KINDS
from governance.models import Review
from governance.models.history import digest_of
from governance.text_search import containing

TICKET = re.compile(r"(?P<id>[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}):(?P<revision>[0-9]{1,9})(:|$)")


class Listing(NamedTuple):
    review: Review
    text: str
    against: str = ""  # The other side, if it is between two.
    request: str = ""  # What is asked, where the kind alone does not say.
    version: int = 0  # Of the entry, if the review shows that as it is now.

    @property
    def ticket(self) -> str:
        """Names the review as it was listed."""
        return f"{self.review.id}:{self.review.revision}:{digest_of(list(self[1:]))[:16]}"


class Lister:
    """How some kinds of review are listed. By default, with the text that each was opened with."""

    def listings(self, reviews: Sequence[Review]) -> list[Listing]:
        return [Listing(review, review.payload.content) for review in reviews]

    def containing(self, word: str) -> Q:
        """The reviews whose listed texts have this word."""
        return containing(word, "payload__content")


def listings_of(reviews: Sequence[Review]) -> list[Listing]:
    groups = defaultdict(list)
    for review in reviews:
        groups[REVIEW_KINDS[review.kind].lister].append(review)
    found = {listing.review: listing for lister, group in groups.items() for listing in lister.listings(group)}
    return [found[review] for review in reviews]


def review_in(ticket: str) -> tuple[UUID, int]:
    """The review's id and revision. Raises Invalid for what is no ticket."""
    if not (found := TICKET.match(ticket)):
        raise Invalid(chosen="That is not one of the listed reviews.")
    return UUID(found["id"]), int(found["revision"])


def with_word(word: str) -> Q:
    kinds = defaultdict(list)
    for kind in REVIEW_KINDS.values():
        kinds[kind.lister].append(kind.name)
    in_texts = (Q(kind__in=names) & lister.containing(word) for lister, names in kinds.items())
    return Q(*in_texts, containing(word, "actor__name"), _connector=Q.OR)
