"""Cells in an export. Their chains are sealed anew on import, since those cover ids that do not travel."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Prefetch
from rest_framework import serializers as s

from governance import constitution
from governance.actors import Actor
from governance.api.fields import Choice, Flag, Fraction, Instant, JSONObject, Strings, TagMap, Text, Whole
from governance.errors import Conflict, Invalid
from governance.models import EndUser, Visibility
from memory.cells import pending, store
from memory.cells.succession import stands_in_for
from memory.domain.state import FIELDS, LIVE, MAX_ANCHORS, CellState, CellType, Priority, Status, cleaned
from memory.models import Cell, CellVersion, Playbook, Signal
from memory.presenters import present_state
from memory.rules import holds
from memory.storage import rulebook
from memory.storage.integrity import fault_in
from memory.storage.permissions import require_collection
from memory.transfer.format import (
    AttributedRecord,
    BaseVersionRecord,
    ImportState,
    Json,
    PrincipalRecord,
    attribution_record,
    principal_record,
    require_in_order,
)

AT_ONCE = 500


class AnchorRecord(s.Serializer):
    repository = Text()
    path = Text()
    symbol = Text(allow_blank=True)
    signature_hash = Text()
    body_hash = Text(allow_blank=True)
    branch = Text(required=False)


class StateRecord(s.Serializer):
    content = Text()
    collection = Text()
    cell_type = Choice(CellType.values)
    scene = Text(allow_null=True)
    tags = TagMap()
    paths = Strings(child=Text())
    visibility = Choice(Visibility.values)
    status = Choice(Status.values)
    mandatory = Flag()
    protected = Flag()
    priority = Choice(Priority.values)
    confidence = Fraction()
    importance = Fraction()
    metadata = JSONObject()
    observed_at = Instant()
    expires_at = Instant(allow_null=True)
    superseded_by = s.UUIDField(allow_null=True)
    anchors = Strings(child=AnchorRecord(), max_length=MAX_ANCHORS)
    guards = Strings(child=JSONObject(), default=list)
    overrides = Strings(child=s.UUIDField(), default=list)
    owners = Strings(child=Text(), default=list)
    user_id = Text(allow_null=True, default=None, max_length=200)
    ended_at = Instant(allow_null=True, default=None)


class VersionRecord(BaseVersionRecord, StateRecord):
    pass


class SignalRecord(AttributedRecord):
    kind = Choice(Signal.Kind.values)
    occasion = s.UUIDField()


class CellRecord(s.Serializer):
    id = s.UUIDField()
    owner = PrincipalRecord()
    altered = Flag(default=False)
    playbook = Flag(default=False)
    uses = Whole(default=0, min_value=0, max_value=2**62)
    restated_at = Instant(allow_null=True, default=None)
    touched_at = Instant(allow_null=True, default=None)
    signals = SignalRecord(many=True, default=list)
    versions = VersionRecord(many=True, allow_empty=False)


def state_in(version: Json, end_user: EndUser | None = None) -> CellState:
    return CellState(**cleaned({name: (version | {"end_user": end_user})[name] for name in FIELDS}))


def _version_record(version: CellVersion) -> Json:
    link = {
        "version": version.number,
        "change": version.change,
        "reason": version.payload.reason,
        **attribution_record(version),
    }
    return link | present_state(version.as_cell().state) | {"anchors": version.anchors or []}


class Cells:
    shape: type[s.Serializer] = CellRecord

    def records(self, **which: object) -> Iterator[Json]:
        versions = Prefetch(
            "versions",
            CellVersion.objects.select_related("payload", "actor", "owner", "scene", "end_user").order_by("number"),
        )
        cells, position = (
            Cell.objects.filter(**which).select_related("owner").prefetch_related(versions).order_by("sequence"),
            0,
        )
        while batch := list(cells.filter(sequence__gt=position)[:AT_ONCE]):
            position = batch[-1].sequence
            playbooks = dict(Playbook.objects.filter(cell__in=batch).values_list("pk", "cell"))
            signals: dict[UUID, dict[object, Json]] = defaultdict(dict)
            found = Signal.objects.filter(subject_id__in=[*(cell.id for cell in batch), *playbooks])
            for row in found.select_related("actor").order_by("created_at", "kind"):
                signal = attribution_record(row) | {"kind": row.kind, "occasion": row.occasion}
                signals[playbooks.get(row.subject_id, row.subject_id)].setdefault((row.kind, row.occasion), signal)
            for cell in batch:
                history = list(cell.versions.all())
                yield {
                    "id": cell.id,
                    "owner": principal_record(cell.owner),
                    "altered": bool(fault_in(cell, history)),
                    "uses": cell.uses,
                    "restated_at": cell.restated_at,
                    "touched_at": cell.touched_at,
                    "playbook": cell.id in playbooks.values(),
                    "signals": list(signals[cell.id].values()),
                    "versions": list(map(_version_record, history)),
                }

    def needs(self, record: Json) -> Iterable[tuple[Any, UUID]]:
        named = (id for version in record["versions"] for id in (version["superseded_by"], *version["overrides"]))
        return [(Cell, id) for id in named if id]

    def examine(self, record: Json, importing: ImportState) -> str:
        require_in_order(versions := record["versions"])
        if len({version["user_id"] for version in versions}) > 1:
            raise Invalid(versions="Must all have the same user_id.")
        end_user = importing.end_user(versions[0]["user_id"], create=False)
        for state in (state_in(version, end_user) for version in versions):
            state.validate()
            if state.collection not in importing.collections:
                require_collection(state.collection)
        if stored := importing.stored_versions.get(record["id"]):
            same_version = CellVersion.objects.filter(
                cell=record["id"], number=len(versions), created_at=versions[-1]["created_at"]
            )
            return "present" if stored >= len(versions) and same_version.exists() else "kept"
        if state.status in LIVE:
            identity = state.identity(importing.principal(record["owner"], create=False).id)
            if identity in importing.identities:
                raise Invalid(versions="An earlier line has the same owner, text and scope.")
            importing.identities.add(identity)
        importing.note_access(record["owner"], state.tags)
        return "added"

    def add(self, record: Json, importing: ImportState) -> None:
        if record["versions"][-1]["mandatory"]:  # The rule book is locked for as short a time as it can be.
            importing.last.append(partial(_add_cells, [record], importing))
            return
        if not importing.cells:
            importing.last.insert(0, partial(_add_waiting, importing))
        importing.cells.append(record)
        if len(importing.cells) >= AT_ONCE:
            _add_waiting(importing)


def _add_waiting(importing: ImportState) -> None:
    if importing.cells:
        _add_cells(importing.cells, importing)
        importing.cells.clear()


def _add_cells(records: list[Json], importing: ImportState) -> None:
    histories = [_history_in(record, importing) for record in records]
    if any(history.last.state.mandatory for history in histories):
        rulebook.lock()
    identities = [history.last.state.identity(history.last.cell.owner_id) for history in histories]
    twins = {cell.identity: cell for cell in Cell.objects.filter(identity__in=identities, status__in=LIVE)}
    settled = [
        _settled(history, record["altered"], twins.get(identity), importing)
        for history, record, identity in zip(histories, records, identities, strict=True)
    ]
    store.replay(importing.actor, [history for history, _ in settled])
    signals = [
        Signal(**importing.attribution(given), subject_id=record["id"], kind=given["kind"], occasion=given["occasion"])
        for record in records
        for given in record["signals"]
    ]
    Signal.objects.bulk_create(signals, ignore_conflicts=True)
    Playbook.objects.bulk_create(Playbook(cell_id=record["id"]) for record in records if record["playbook"])
    for history, check in settled:
        if history.last.state.status in (Status.HELD, Status.QUARANTINED):
            _open_review(history.last.cell, history.last.state, check, importing)


def _history_in(record: Json, importing: ImportState) -> store.History:
    cell = Cell(id=record["id"], owner=importing.principal(record["owner"]), uses=record["uses"])
    cell.restated_at, end_user = record["restated_at"], importing.end_user(record["versions"][0]["user_id"])
    steps = []
    for version in record["versions"]:
        actor = Actor(importing.principal(version["actor"]), session_id=version["session_id"])
        step = store.Step(actor, cell, state_in(version, end_user), version["change"], version["reason"])
        steps.append((step, version["created_at"]))
    return store.History(steps, record["touched_at"])


def _settled(
    history: store.History, altered: bool, twin: Cell | None, importing: ImportState
) -> tuple[store.History, holds.Check | None]:
    """The history, with one more step if the cell cannot be here as it was there."""
    cell, state, check = history.last.cell, history.last.state, None
    if twin and twin.lapsed:
        store.expire(twin)
    twin = twin if twin and twin.status in LIVE else None
    if twin and state.status == Status.ACTIVE and not (state.lapsed or stands_in_for(twin, state)):
        if state.mandatory:
            raise Conflict(f"The rule {cell.id} has the text of {twin.id}, which binds less. Delete that first.")
        importing.notes.append(f"Cell {cell.id} gives way to {twin.id}, which has its text and reaches less far.")
    if twin and state.status in LIVE:
        state = replace(state, status=Status.SUPERSEDED, superseded_by=twin.id)
    elif altered and state.status in LIVE:
        state = replace(state, status=Status.QUARANTINED)
    elif state.in_force and _has_other_rules(importing):
        # Those of one export were in force together.
        check = holds.check_rule(state, cell.id, but=importing.together)
        state = replace(state, status=Status.HELD) if check.holds else state
    if state == history.last.state:
        return history, check
    importing.notes.append(f"Cell {cell.id} is {state.status} here.")
    reason = "It was altered at its source." if state.status == Status.QUARANTINED else ""
    step = store.Step(importing.actor, cell, state, "imported", reason)
    return history._replace(steps=[*history.steps, (step, history.steps[-1][1])]), check


def _has_other_rules(importing: ImportState) -> bool:
    return not importing.together.issuperset(Cell.objects.in_force().values_list("pk", flat=True))


def _open_review(cell: Cell, state: CellState, check: holds.Check | None, importing: ImportState) -> None:
    writer = Actor(cell.owner, end_user=state.end_user) if cell.owner.is_agent else importing.actor
    kind = pending.required_kind(writer, state, constitution.current())
    details = {"version": cell.version} | ({"then": kind} if state.status == Status.QUARANTINED else {})
    if "then" in details:
        kind = pending.QUARANTINE
    kind = kind or (pending.HELD_RULE if state.mandatory else pending.SHARED_WRITE)
    pending.open_on(writer, kind, cell, state, "", check, state.identity(cell.owner_id).hex, details)
