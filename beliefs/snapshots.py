"""Beliefs in snapshots. A belief's state at a version is its status, and the evidence that counted."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

from django.db.models import Prefetch

from beliefs import pending, retraction, store
from beliefs.models import WAITING, Belief, Evidence, Status
from governance.actors import Actor
from governance.models import Payload
from memory.cells.store import require_version
from memory.snapshots.kinds import Change, Moves, SnapshotKind, change_type

ENDINGS = ("retracted", "deleted", "undid", "rejected")


class State(NamedTuple):
    status: str | None
    evidence: dict[tuple[str, datetime], Evidence]  # By what a restored copy shares with its original.

    @classmethod
    def at(cls, belief: Belief, number: int) -> "State":
        versions = [version for version in belief.versions.all() if version.number <= number]
        versions.sort(key=lambda version: version.number)
        last_change = {version.evidence_id: version for version in versions}
        counting = [
            item
            for item in belief.evidence.all()
            if (last := last_change.get(item.id))
            and last.change not in ENDINGS
            and item.since
            and item.since <= last.created_at
        ]
        return cls(versions[-1].status if versions else None, {(e.fingerprint, e.observed_at): e for e in counting})


def _load_beliefs(moves: Moves) -> list[Belief]:
    evidence = Prefetch("evidence", Evidence.objects.select_related("payload").order_by("created_at"))
    return list(Belief.objects.filter(pk__in=moves).prefetch_related("versions", evidence).order_by("sequence"))


def _change_of(belief: Belief, old: State, new: State) -> Change:
    def listed(state: State, other: State) -> list[str]:
        only = (item for key, item in state.evidence.items() if key not in other.evidence)
        return [f"{'for' if item.supports else 'against'}: {item}" for item in only]

    pairs: dict[str, tuple[object, object]] = {
        "status": (old.status, new.status),
        "evidence": (listed(old, new), listed(new, old)),
    }
    fields = {
        name: pair for name, pair in pairs.items() if pair[0] or pair[1] if name == "evidence" or pair[0] != pair[1]
    }
    what = change_type(old.status, new.status)
    return Change("belief", belief.id, str(belief), belief.get_absolute_url(), what, fields)


def _compare(moves: Moves) -> Iterator[Change]:
    beliefs = _load_beliefs(moves)
    changes = (_change_of(belief, *(State.at(belief, number) for number in moves[belief.id])) for belief in beliefs)
    return (change for change in changes if change.what and change.fields)


def _restore_steps(moves: Moves) -> Iterator[tuple[Belief, State, State, Change]]:
    for belief in _load_beliefs(moves):
        now, then = (State.at(belief, number) for number in moves[belief.id])
        if then.status != Status.ACTIVE:
            then = State(Status.DELETED if now.status == Status.ACTIVE else now.status, now.evidence)
        if (change := _change_of(belief, now, then)).fields:
            yield belief, now, then, replace(change, skipped="It waits for a person." if now.status in WAITING else "")


def _plan(moves: Moves) -> list[Change]:
    return [step[-1] for step in _restore_steps(moves)]


def _restore(actor: Actor, moves: Moves, reason: str) -> list[Change]:
    steps = list(_restore_steps(moves))
    moving = [step for step in steps if not step[-1].skipped]
    store.lock_beliefs(*(step[0] for step in moving))
    for belief, now, then, _ in moving:
        require_version(belief.version, moves[belief.id].old)
        if then.status != now.status:
            store.change(actor, belief, Status(str(then.status)), "rolled back", reason)
        if then.status == Status.DELETED:
            retraction.close_holds(actor, subject_id=belief.id)
        for key in now.evidence.keys() - then.evidence.keys():
            store.change(actor, now.evidence[key], Status.RETRACTED, "retracted", reason)
        for key in then.evidence.keys() - now.evidence.keys():
            store.add(actor, _copy_of(then.evidence[key]))
    for belief, *_ in moving:
        pending.open_or_close_reviews(actor, belief)
    return [step[-1] for step in steps]


def _copy_of(item: Evidence) -> Evidence:
    """The original stays retracted, so that `as_of` still tells the time between."""
    columns = {field.attname: getattr(item, field.attname) for field in Evidence._meta.fields}
    copy = Evidence(**columns | {"id": uuid4(), "status": Status.ACTIVE.value, "until": None, "payload_id": None})
    copy.belief = item.belief
    copy.payload = Payload(content=item.payload.content, metadata_json=item.payload.metadata_json)
    return copy


BELIEFS = SnapshotKind("beliefs_belief", _compare, _plan, _restore)
