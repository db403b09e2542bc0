"""Kinds of audit event that the overview counts and the log filters by."""

from django.db.models import Q

DONE, NOT_CELLS = Q(refusal=""), ~Q(action__startswith="cell.")  # The second lets an index serve it.
NOT_DECISIONS = [
    f"review.{step}" for step in ("open", "moot", "amend", "comment", "assign", "snooze", "endorse", "undo")
]
EVENT_FILTERS = {
    "writes": DONE & Q(action__in=["cell.create", "cell.edit"]),
    "holds": DONE & NOT_CELLS & Q(action="review.open"),
    "decisions": DONE & NOT_CELLS & Q(action__startswith="review.") & ~Q(action__in=NOT_DECISIONS),
}
