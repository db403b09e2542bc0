"""Changes and flags that wait for review, in an export. A new cell that waits travels as that cell."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from rest_framework import serializers as s

from governance.actors import Actor
from governance.api.fields import MAX_REASON, Choice, Strings, Text
from governance.models import Review
from memory.cells import pending
from memory.domain.state import FIELDS, LIVE
from memory.models import Cell
from memory.presenters import present_state
from memory.transfer.cells import StateRecord, state_in
from memory.transfer.format import AttributedRecord, ImportState, Json, attribution_record


class RequestRecord(AttributedRecord):
    cell = s.UUIDField()
    kind = Choice([*pending.PROPOSING_KINDS, pending.FLAG])
    then = Choice(pending.PROPOSING_KINDS, allow_null=True, default=None)
    reason = Text(default="", allow_blank=True, max_length=10 * MAX_REASON)
    changes = Strings(child=Choice(FIELDS))
    proposed = StateRecord()


class Requests:
    shape: type[s.Serializer] = RequestRecord

    def records(self) -> Iterable[Json]:
        waiting = Review.objects.open().filter(pending.CHANGES_AND_FLAGS)
        for review in waiting.select_related("actor", "payload").order_by("created_at"):
            cell = Cell.objects.with_related().get(pk=review.subject_id)
            state = pending.proposed_state(review, cell)
            yield attribution_record(review) | {
                "cell": cell.id,
                "kind": review.kind,
                "then": review.details.get("then"),
                "reason": review.payload.reason,
                "changes": sorted(review.details.get("changes", ())),
                "proposed": present_state(state) | {"anchors": state.anchors},
            }

    def needs(self, record: Json) -> Iterable[tuple[Any, UUID]]:
        return [(Cell, record["cell"])]

    def examine(self, record: Json, importing: ImportState) -> str:
        state_in(record["proposed"])
        same = Review.objects.filter(subject_id=record["cell"], created_at=record["created_at"])
        return "present" if same.exists() else "added"

    def add(self, record: Json, importing: ImportState) -> None:
        importing.last.append(partial(_open, record, importing))  # After the rules, which are added last.


def _open(record: Json, importing: ImportState) -> None:
    cell, proposed = Cell.objects.with_related().get(pk=record["cell"]), state_in(record["proposed"])
    proposed = replace(proposed, end_user=cell.end_user)
    actor, kind = (
        Actor(importing.principal(record["actor"]), session_id=record["session_id"], end_user=cell.end_user),
        record["kind"],
    )
    state = replace(cell.state, **{name: getattr(proposed, name) for name in record["changes"]})
    if cell.status not in LIVE and "status" not in record["changes"]:
        importing.notes.append(f"What was asked about cell {cell.id} is dropped, since that is {cell.status} here.")
        return
    if kind == pending.FLAG:
        review = pending.open_flag(actor, cell, record["reason"])
    elif state.difference_from(cell.state):
        then = {"then": record["then"]} if kind == pending.QUARANTINE else {}
        review = pending.hold_change(actor, kind, cell, state, record["reason"], None, **then)
    else:
        return
    Review.objects.filter(pk=review.pk).update(created_at=record["created_at"])
