"""Taking snapshots, comparing them, and going back to one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from governance import audit, constitution
from governance.actors import Actor
from governance.errors import Conflict, Forbidden, NotFound, Stale
from governance.extensions import SNAPSHOT_KINDS
from governance.locks import hold_lock
from governance.models.history import digest_of
from governance.sql import fetch
from governance.text import clean_name, printable
from memory.models import Snapshot, SnapshotPart
from memory.snapshots.kinds import CHANGED, Change, Move, Moves
from memory.storage import book

TRIES = 3


class State(NamedTuple):
    constitution: int
    versions: Mapping[str, Mapping[UUID, int]]

    @classmethod
    def now(cls) -> "State":
        """One statement, so that it is one moment."""
        tables = {name: kind.table for name, kind in SNAPSHOT_KINDS.items()}
        selects = [f"SELECT '{name}', array_agg(id), array_agg(version) FROM {table}" for name, table in tables.items()]
        last = "SELECT '', NULL, ARRAY[coalesce(max(number), 0)] FROM governance_constitutionversion"
        found = {name: (ids or [], numbers or []) for name, ids, numbers in fetch(" UNION ALL ".join([*selects, last]))}
        return cls(found[""][1][0], {name: dict(zip(*found[name], strict=True)) for name in SNAPSHOT_KINDS})

    @classmethod
    def of(cls, snapshot: Snapshot) -> "State":
        parts = {part.kind: dict(zip(part.ids, part.numbers, strict=True)) for part in snapshot.parts.all()}
        return cls(snapshot.constitution, parts)

    def moves_to(self, other: "State", kind: str) -> Moves:
        old, new = self.versions.get(kind, {}), other.versions.get(kind, {})
        return {id: move for id in {**old, **new} if (move := Move(old.get(id, 0), new.get(id, 0))).old != move.new}


@dataclass(frozen=True)
class Changes:
    found: list[Change]

    @classmethod
    def of(cls, changes: Iterable[Change]) -> "Changes":
        return cls(
            sorted(changes, key=lambda each: (not each.skipped, not each.binding, each.kind, each.what, str(each.id)))
        )

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter("skipped" if each.skipped else each.what for each in self.found))

    @property
    def token(self) -> str:
        """Of what binds agents. They go on writing memories, and that may not void every preview."""
        return digest_of([[each.id, each.fields] for each in self.found if each.binding])[:32]

    def present(self, offset: int = 0, limit: int | None = None) -> dict[str, Any]:
        return {"counts": self.counts, "changes": [each.present() for each in self.found[offset:][:limit]]}


def require_person(actor: Actor) -> None:
    if not actor.is_person:
        raise Forbidden("Snapshots cover every agent's memory, so only people can read them.")


def find(actor: Actor, name: str) -> Snapshot:
    """By its id, the start of that, or its label."""
    require_person(actor)
    found = (
        list(Snapshot.objects.filter(id__startswith=name.lower())[:2])
        if re.fullmatch(r"(?i)[0-9a-f-]{6,}", name)
        else []
    )
    found = found or list(Snapshot.objects.filter(label=name)[:2] if name.isprintable() else ())
    if len(found) != 1:
        raise NotFound(
            f"{'Several snapshots match' if found else 'No snapshot matches'} '{printable(name)}'. Give its id."
        )
    return found[0]


def present(snapshot: Snapshot) -> dict[str, Any]:
    names = ("id", "label", "created_at", "constitution", "counts")
    return {name: getattr(snapshot, name) for name in names} | {"actor": snapshot.actor.name}


def commit(*, actor: Actor, label: str) -> Snapshot:
    with audit.refusals(actor, "snapshot.commit"), transaction.atomic():
        actor.require_reviewer("take a snapshot")
        state, label = State.now(), clean_name("label", label)
        counts = {f"{kind}s": len(each) for kind, each in state.versions.items()}
        made = Snapshot.objects.create(**actor.attribution, label=label, constitution=state.constitution, counts=counts)
        for kind, each in state.versions.items():
            SnapshotPart.objects.create(snapshot=made, kind=kind, ids=list(each), numbers=list(each.values()))
        audit.record(actor, "snapshot.commit", made.id)
    return made


def _amendments(old: State, new: State) -> list[Change]:
    fields = constitution.differences(*(constitution.numbered(each.constitution) for each in (old, new)))
    return [Change("constitution", None, "The constitution", "/settings/constitution", CHANGED, fields, True)] * bool(
        fields
    )


def diff(old: Snapshot, new: Snapshot | None) -> Changes:
    """Without `new`, up to the present."""
    a, b = State.of(old), State.of(new) if new else State.now()
    return Changes.of(
        [*_amendments(a, b), *(c for name, kind in SNAPSHOT_KINDS.items() for c in kind.compare(a.moves_to(b, name)))]
    )


def _planned(now: State, then: State) -> Changes:
    return Changes.of(
        [*_amendments(now, then), *(c for name, k in SNAPSHOT_KINDS.items() for c in k.plan(now.moves_to(then, name)))]
    )


def preview(snapshot: Snapshot) -> Changes:
    for _ in range(TRIES):
        with suppress(Stale):
            return _planned(State.now(), State.of(snapshot))
    return _planned(State.now(), State.of(snapshot))


def restore(*, actor: Actor, snapshot: Snapshot, token: str | None = None) -> tuple[Snapshot, Changes]:
    """Returns the snapshot that undoes this, and what was done."""
    with audit.refusals(actor, "snapshot.restore", snapshot.id):
        actor.require_admin("restore a snapshot")
        for _ in range(TRIES):
            with suppress(Stale), transaction.atomic():
                return _go_back(actor, snapshot, token)
        raise Stale("Entries kept changing under the restore, so nothing was restored. Try again.")


def _go_back(actor: Actor, snapshot: Snapshot, token: str | None) -> tuple[Snapshot, Changes]:
    book.lock()
    hold_lock("constitution")
    before = commit(actor=actor, label=f"Before restoring {snapshot.label}"[:200])
    now, then, reason = State.of(before), State.of(snapshot), f"Back to the snapshot {snapshot.id}."
    if token is not None and token != _planned(now, then).token:
        raise Conflict("Rules or the constitution have changed since the preview. Look at it again.", code="stale")
    done = [
        change
        for name, kind in SNAPSHOT_KINDS.items()
        for change in kind.restore(actor, now.moves_to(then, name), reason)
    ]
    constitution.amend(actor=actor, changes=constitution.numbered(then.constitution).policy, reason=reason)
    changes = Changes.of([*_amendments(now, then), *done])
    audit.record(actor, "snapshot.restore", snapshot.id, None, before=str(before.id), **changes.counts)
    return before, changes
