"""Reviews of cells in a list. Each has the text that its page shows, which may be the cell's as it is now."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from django.db.models import Q

from governance.errors import label_of
from governance.listings import Lister, Listing
from governance.models import Review
from governance.text_search import containing
from memory.cells import pending
from memory.domain.state import Status
from memory.models import Cell
from memory.storage.reads import ids_with_word

# The reviews that hold their text themselves. `_holds_its_text` is the same in Python.
HOLDING_THEIR_TEXT = Q(kind__in=pending.PROPOSING_KINDS) & (
    ~Q(status=Review.Status.OPEN) | Q(details__contains={"changes": {"content": None}})
)


class CellLister(Lister):
    def listings(self, reviews: Sequence[Review]) -> list[Listing]:
        cells = Cell.objects.in_bulk([review.subject_id for review in reviews if not _holds_its_text(review)])
        return [_listing_of(review, cells) for review in reviews]

    def containing(self, word: str) -> Q:
        in_cell = Q(subject_id__in=ids_with_word(word, Review.objects.values("subject_id")))
        return HOLDING_THEIR_TEXT & containing(word, "payload__content") | ~HOLDING_THEIR_TEXT & in_cell


def _listing_of(review: Review, cells: Mapping[UUID, Cell]) -> Listing:
    if _holds_its_text(review):
        return Listing(review, review.payload.content, request=_request_of(review))
    cell = cells[review.subject_id]
    return Listing(review, cell.content, request=_request_of(review), version=cell.version)


def _holds_its_text(review: Review) -> bool:
    changes = review.details.get("changes", {})
    return review.kind in pending.PROPOSING_KINDS and (not review.is_open or "content" in changes)


def _request_of(review: Review) -> str:
    changes = review.details.get("changes", {})
    if "status" in changes:
        return "delete it" if changes["status"] == Status.DELETED else "bring it back"
    if "mandatory" in changes:
        return "make it a rule" if changes["mandatory"] else "make it no rule"
    return f"change its {', '.join(sorted(label_of(name) for name in changes))}" if changes else ""
