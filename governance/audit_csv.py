"""The audit log as a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterator

from django.db.models import QuerySet

from governance.models import AuditEvent
from governance.secret_detection import masked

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
