"""Where else a text is stored, so that an erasure can say what it has left."""

from uuid import UUID

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.urls import reverse

from governance.extensions import ERASURE_HOOKS
from governance.models import AuditEvent, Payload, Principal, Review
from governance.text_search import containing
from memory.models import Cell, CellVersion, Receipt, Violation
from memory.storage import reads
from openmemo.rules.tags import fold

LISTED = 50


def mentions(text: str) -> list[str]:
    """Return the URLs of the pages that hold the text. Encrypted cells are matched by their present words alone."""
    payloads = Payload.objects.filter(containing(text, "content", "metadata_json", "reason"), cipher_key="")
    in_payloads = CellVersion.objects.filter(payload__in=payloads)
    as_text = {f"{name}_text": Cast(name, TextField()) for name in ("tags", "paths", "anchors", "guards")}
    in_labels = CellVersion.objects.alias(**as_text).filter(containing(text, "session_id", "scene__name", *as_text))
    cells = [
        cell for found in (in_payloads, in_labels) for cell in Cell.objects.filter(pk__in=found.values("cell"))[:LISTED]
    ]
    encrypted = Cell.objects.exclude(cipher_key="").filter(reads.with_word(text))[:LISTED]
    cells += [cell for cell in encrypted if fold(text) in fold(cell.content)]
    requests = Review.objects.filter(payload__in=payloads).exclude(subject_id__in=[cell.id for cell in cells])
    urls = [cell.get_absolute_url() for cell in cells] + [review.get_absolute_url() for review in requests[:LISTED]]
    broken = Violation.objects.filter(containing(text, "detail", "folder", "session_id")).values("rule")
    urls += [rule.get_absolute_url() for rule in Cell.objects.filter(pk__in=broken)[:LISTED]]
    urls += [url for hook in ERASURE_HOOKS.values() for url in hook.mentions(text)]
    return urls + [reverse("agent", args=[agent]) for agent in _agents_with_session(text)]


def _agents_with_session(text: str) -> list[UUID]:
    named = containing(text, "session_id") & Q(actor__kind=Principal.Kind.AGENT)
    events, receipts = (
        model.objects.filter(named).order_by().values_list("actor", flat=True) for model in (AuditEvent, Receipt)
    )
    return sorted(events.union(receipts)[:LISTED])
