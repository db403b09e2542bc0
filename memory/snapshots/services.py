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
from governance.text import clean_name, nfc, printable
from memory.models import Snapshot
from memory.snapshots.kinds import CHANGED, Change, Move, Moves
from memory.storage import rulebook

TRIES = 3


class State(NamedTuple):
    constitution: int
    versions: Mapping[str, Mapping[UUID, int]]

    @classmethod
    def now(cls) -> "State":
        """Read every version in one statement, so that they are of one moment."""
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
        return cls(sorted(changes, key=lambda c: (not c.skipped, not c.binding, c.kind, c.what, str(c.id))))

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter("skipped" if change.skipped else change.what for change in self.found))

    @property
    def token(self) -> str:
        return digest_of([[change.id, change.fields, change.skipped] for change in self.found])[:32]

    def present(self, offset: int = 0, limit: int | None = None) -> dict[str, Any]:
        return {"counts": self.counts, "changes": [change.present() for change in self.found[offset:][:limit]]}


def require_reader_of_all(actor: Actor) -> None:
    if not actor.reads_all:
        raise Forbidden("Snapshots cover every agent's memory, so only viewers, reviewers and admins can read them.")


def find(actor: Actor, name: str) -> Snapshot:
    """Return a snapshot by its id, the start of that, or its label. Raises NotFound unless exactly one matches."""
    require_reader_of_all(actor)
    is_id = re.fullmatch(r"(?i)[0-9a-f-]{6,}", name)
    found = list(Snapshot.objects.filter(id__startswith=name.lower())[:2]) if is_id else []
    found = found or list(Snapshot.objects.filter(label=nfc(name))[:2] if name.isprintable() else ())
    if len(found) != 1:
        problem = "Several snapshots match" if found else "No snapshot matches"
        raise NotFound(f"{problem} '{printable(name)}'. Give its id.")
    return found[0]


def present(snapshot: Snapshot) -> dict[str, Any]:
    names = ("id", "label", "created_at", "constitution", "counts")
    return {name: getattr(snapshot, name) for name in names} | {"actor": snapshot.actor.name}


def commit(*, actor: Actor, label: str) -> Snapshot:
    with audit.refusals(actor, "snapshot.commit"), transaction.atomic():
        actor.require_reviewer("take a snapshot")
        state, label = State.now(), clean_name("label", label)
        counts = {f"{kind}s": len(versions) for kind, versions in state.versions.items()}
        snapshot = Snapshot.objects.create(
            **actor.attribution, label=label, constitution=state.constitution, counts=counts
        )
        for kind, versions in state.versions.items():
            snapshot.parts.create(kind=kind, ids=list(versions), numbers=list(versions.values()))
        audit.record(actor, "snapshot.commit", snapshot.id)
    return snapshot


def _amendments(old: State, new: State) -> list[Change]:
    fields = constitution.differences(constitution.numbered(old.constitution), constitution.numbered(new.constitution))
    change = Change("constitution", None, "The constitution", "/settings/constitution", CHANGED, fields, True)
    return [change] if fields else []


def diff(old: Snapshot, new: Snapshot | None) -> Changes:
    """Return the changes from `old` to `new`, or to the present."""
    a, b = State.of(old), State.of(new) if new else State.now()
    changes = _amendments(a, b)
    for name, kind in SNAPSHOT_KINDS.items():
        changes += kind.compare(a.moves_to(b, name))
    return Changes.of(changes)


def _plan_restore(now: State, then: State) -> Changes:
    changes = _amendments(now, then)
    for name, kind in SNAPSHOT_KINDS.items():
        changes += kind.plan(now.moves_to(then, name))
    return Changes.of(changes)


def preview(snapshot: Snapshot) -> Changes:
    for _ in range(TRIES):
        with suppress(Stale):
            return _plan_restore(State.now(), State.of(snapshot))
    return _plan_restore(State.now(), State.of(snapshot))


def restore(*, actor: Actor, snapshot: Snapshot, token: str | None = None) -> tuple[Snapshot, Changes]:
    """Go back to a snapshot, and return the one that undoes this and the changes. Raises Conflict on an old token."""
    with audit.refusals(actor, "snapshot.restore", snapshot.id):
        actor.require_admin("restore a snapshot")
        for _ in range(TRIES):
            with suppress(Stale), transaction.atomic():
                return _restore(actor, snapshot, token)
        raise Stale("Entries kept changing under the restore, so nothing was restored. Try again.")


def _restore(actor: Actor, snapshot: Snapshot, token: str | None) -> tuple[Snapshot, Changes]:
    rulebook.lock()
    hold_lock("constitution")
    before = commit(actor=actor, label=f"Before restoring {snapshot.label}"[:200])
    now, then, reason = State.of(before), State.of(snapshot), f"Back to the snapshot {snapshot.id}."
    if token is not None and token != _plan_restore(now, then).token:
        raise Conflict(
            "Something has changed since the preview, so nothing was restored. Look at it again.", code="stale"
        )
    restored: list[Change] = []
    for name, kind in SNAPSHOT_KINDS.items():
        restored += kind.restore(actor, now.moves_to(then, name), reason)
    constitution.amend(actor=actor, changes=constitution.numbered(then.constitution).policy, reason=reason)
    changes = Changes.of([*_amendments(now, then), *restored])
    audit.record(actor, "snapshot.restore", snapshot.id, None, before=str(before.id), **changes.counts)
    return before, changes
