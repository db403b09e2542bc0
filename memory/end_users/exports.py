"""All that is stored about one end user."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance import audit, end_users
from governance.actors import Actor
from governance.extensions import END_USER_DATA
from governance.models import EndUser, Review
from memory.models import Cell, Receipt, Violation
from memory.presenters import present_cell
from memory.transfer.cells import Cells
from memory.transfer.format import Json, attribution_record


def reviews_about(end_user: EndUser) -> QuerySet[Review]:
    kinds = [Cell.objects.all(), *(data.entries for data in END_USER_DATA.values())]
    about = (Q(subject_id__in=list(rows.filter(end_user=end_user).values_list("pk", flat=True))) for rows in kinds)
    return Review.objects.filter(Q(Q(end_user=end_user), *about, _connector=Q.OR))


def export(*, actor: Actor, user_id: str) -> Json:
    """Return their entries with every version, whoever wrote them. Raises Forbidden or NotFound."""
    with audit.refusals(actor, "end_user.export"):
        end_users.require_access(actor)
    end_user = end_users.get(user_id)
    with transaction.atomic():
        audit.record(actor, "end_user.export", end_user.id)
        histories = {record["id"]: record["versions"] for record in Cells().records(end_user=end_user)}
        cells = Cell.objects.with_related().filter(end_user=end_user).order_by("observed_at", "sequence")
        reviews = reviews_about(end_user).select_related("actor", "payload", "note").order_by("created_at")
        receipts = Receipt.objects.filter(end_user=end_user).select_related("actor").order_by("created_at")
        violations = Violation.objects.filter(end_user=end_user).select_related("actor").order_by("created_at")
        return {
            "user_id": end_user.user_id,
            "created_at": end_user.created_at,
            "exported_at": timezone.now(),
            "cells": [present_cell(cell) | {"versions": histories.get(cell.id, [])} for cell in cells],
            **{name: list(data.records(end_user=end_user)) for name, data in END_USER_DATA.items()},
            "reviews": list(map(_review_record, reviews)),
            "receipts": [attribution_record(row) | {"route": row.route, "cell_ids": row.cell_ids} for row in receipts],
            "violations": [attribution_record(row) | {"detail": row.detail} for row in violations],
        }


def _review_record(review: Review) -> Json:
    texts = {"content": review.payload.content, "reason": review.payload.reason}
    plain = {name: getattr(review, name) for name in ("kind", "status", "subject_id")}
    return attribution_record(review) | plain | texts | {"note": review.note and review.note.reason}
