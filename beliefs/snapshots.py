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
from memory.snapshots.kinds import Change, Moves, SnapshotKind, what_became

ENDINGS = ("retracted", "deleted", "undid", "rejected")


class State(NamedTuple):
    status: str | None
    evidence: dict[tuple[str, datetime], Evidence]  # By what a restored copy shares with its original.

    @classmethod
    def at(cls, belief: Belief, number: int) -> "State":
        versions = sorted(
            (each for each in belief.versions.all() if each.number <= number), key=lambda each: each.number
        )
        last_change = {each.evidence_id: each for each in versions}
        counting = [
            item
            for item in belief.evidence.all()
            if (last := last_change.get(item.id))
            and last.change not in ENDINGS
            and item.since
            and item.since <= last.created_at
        ]
        return cls(versions[-1].status if versions else None, {(e.fingerprint, e.observed_at): e for e in counting})


def _loaded(moves: Moves) -> list[Belief]:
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
    what = what_became(old.status == Status.ACTIVE, new.status == Status.ACTIVE)
    return Change("belief", belief.id, str(belief), belief.get_absolute_url(), what, fields)


def _compare(moves: Moves) -> Iterator[Change]:
    changes = (_change_of(each, *(State.at(each, number) for number in moves[each.id])) for each in _loaded(moves))
    return (each for each in changes if each.fields)


def _planned(moves: Moves) -> Iterator[tuple[Belief, State, State, Change]]:
    for belief in _loaded(moves):
        now, then = (State.at(belief, number) for number in moves[belief.id])
        if then.status != Status.ACTIVE:
            then = State(Status.DELETED if now.status == Status.ACTIVE else now.status, now.evidence)
        if (change := _change_of(belief, now, then)).fields:
            yield belief, now, then, replace(change, skipped="It waits for a person." * (now.status in WAITING))


def _plan(moves: Moves) -> list[Change]:
    return [each[-1] for each in _planned(moves)]


def _restore(actor: Actor, moves: Moves, reason: str) -> list[Change]:
    steps = list(_planned(moves))
    moving = [each for each in steps if not each[-1].skipped]
    store.lock_beliefs(*(each[0] for each in moving))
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
    return [each[-1] for each in steps]


def _copy_of(item: Evidence) -> Evidence:
    """The original stays retracted, so that `as_of` still tells the time between."""
    columns = {field.attname: getattr(item, field.attname) for field in Evidence._meta.fields}
    copy = Evidence(**columns | {"id": uuid4(), "status": Status.ACTIVE.value, "until": None, "payload_id": None})
    copy.belief, copy.payload = (
        item.belief,
        Payload(content=item.payload.content, metadata_json=item.payload.metadata_json),
    )
    return copy


BELIEFS = SnapshotKind("beliefs_belief", _compare, _plan, _restore)
