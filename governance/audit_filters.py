"""Kinds of audit event that the overview counts and the log filters by, and the log as CSV."""

import csv
import io
import json
from collections.abc import Iterator

from django.db.models import Q, QuerySet

from governance.models import AuditEvent
from governance.secret_detection import masked

DONE, NOT_CELLS = Q(refusal=""), ~Q(action__startswith="cell.")  # The second lets an index serve it.
NOT_DECISIONS = [
    f"review.{step}" for step in ("open", "moot", "amend", "comment", "assign", "snooze", "endorse", "undo")
]
EVENT_FILTERS = {
    "writes": DONE & Q(action__in=["cell.create", "cell.edit"]),
    "holds": DONE & NOT_CELLS & Q(action="review.open"),
    "decisions": DONE & NOT_CELLS & Q(action__startswith="review.") & ~Q(action__in=NOT_DECISIONS),
}
COLUMNS = ("time", "actor", "actor_kind", "key", "session", "action", "refusal", "subject", "text", "reason", "details")
AT_ONCE = 1000


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that begins as a formula does, even after blanks."""
    text = "" if value is None else masked(str(value))
    return f"'{text}" if text[:1] in ("\t", "\r", "\n") or text.lstrip()[:1] in tuple("=+-@＝＋－＠") else text


def as_csv(events: QuerySet[AuditEvent]) -> Iterator[str]:
    def line(*values: object) -> str:
        csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(map(_as_text, values))
        return written.getvalue()

    yield "\ufeff" + line(*COLUMNS)  # Excel needs the mark to read UTF-8.
    for event in events.select_related("actor", "key", "payload").iterator(AT_ONCE):
        texts = (masked(event.payload.content)[:1000], event.payload.reason) if event.payload else ("", "")
        who = (event.actor.name, event.actor.kind, event.key and event.key.prefix, event.session_id)
        details = json.dumps(event.details, ensure_ascii=False)
        yield line(event.created_at.isoformat(), *who, event.action, event.refusal, event.subject_id, *texts, details)
