"""Cells in snapshots."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from governance.actors import Actor
from memory.cells import contradictions, pending, store
from memory.domain.state import LIVE, CellState, Status
from memory.models import Cell, CellVersion, Collection
from memory.presenters import present_state
from memory.rules import holds
from memory.safety.erasure import wholly_erased
from memory.snapshots.kinds import Change, Moves, SnapshotKind, change_type
from memory.storage import reads
from memory.storage.integrity import agrees

WAITING = (Status.HELD, Status.QUARANTINED)


@dataclass(frozen=True)
class Planned:
    cell: Cell
    state: CellState
    skipped: str = ""

    @property
    def change(self) -> Change:
        return replace(_change_of(self.cell, self.cell.state, self.state), skipped=self.skipped)


def versions_in(moves: Moves) -> dict[tuple[UUID, int], CellVersion]:
    pairs = [(id, number) for id, move in moves.items() for number in move if number]
    among = "(cell_id, number) IN (SELECT * FROM unnest(%s::uuid[], %s::int[]))"
    wanted = RawSQL(among, [[id for id, _ in pairs], [number for _, number in pairs]], BooleanField())
    return {(version.cell_id, version.number): version for version in reads.all_versions().filter(wanted)}


def _has_ended(state: CellState) -> bool:
    """Agents still get such a fact, when they ask about the past."""
    return state.status == Status.SUPERSEDED and bool(state.ended_at)


def _change_of(cell: Cell, old: CellState | None, new: CellState | None) -> Change:
    before, after = (present_state(state) if state else {} for state in (old, new))
    names = list(new.difference_from(old)) if old and new else ["content"]
    fields = {name: (before.get(name), after.get(name)) for name in names}
    what = change_type(old.status if old else None, new.status if new else None)
    what = what or change_type(*(Status.ACTIVE if state and _has_ended(state) else None for state in (old, new)))
    binding = any(state and state.mandatory for state in (old, new))
    return Change("rule" if binding else "cell", cell.id, str(cell), cell.get_absolute_url(), what, fields, binding)


def _compare(moves: Moves) -> Iterator[Change]:
    versions = versions_in(moves)
    for id, move in moves.items():
        old, new = (versions[id, number].as_cell() if (id, number) in versions else None for number in move)
        if cell := new or old:
            change = _change_of(cell, old.state if old else None, new.state if new else None)
            if change.what and change.fields:
                yield change


def _plan_steps(moves: Moves) -> list[Planned]:
    versions, erased, found = versions_in(moves), wholly_erased(moves), []
    plain = set(Collection.objects.filter(cipher_key="").values_list("name", flat=True))
    for cell in Cell.objects.with_related().filter(pk__in=moves).order_by("sequence"):
        last, then = (versions.get((cell.id, number)) for number in moves[cell.id])
        if then and then.status not in WAITING:
            state = then.as_cell().state
        else:  # What was not there, or had not been let in yet, goes.
            is_given = cell.status == Status.ACTIVE or _has_ended(cell.state)
            state = replace(cell.state, status=Status.DELETED) if is_given else cell.state
        state = replace(state, status=Status.EXPIRED) if state.status in LIVE and state.lapsed else state
        counts = any(side.status in LIVE or _has_ended(side) for side in (state, cell.state))
        if not (counts and state.difference_from(cell.state)):
            continue
        store.require_version(cell.version, moves[cell.id].old)
        reasons = {
            "It was erased.": cell.id in erased,
            "It would be decrypted.": bool(cell.cipher_key) and state.collection in plain - {cell.collection_id},
            "It waits for a person.": cell.status in WAITING,
            "It was altered outside OpenMemo.": cell.withheld or not (last and agrees(cell, last)),
            "That version was altered outside OpenMemo.": moves[cell.id].new and not (then and then.is_sealed),
        }
        found.append(Planned(cell, state, next((reason for reason, applies in reasons.items() if applies), "")))
    return _skip_duplicates(found)


def _skip_duplicates(plan: list[Planned]) -> list[Planned]:
    moving = [step for step in plan if not step.skipped]
    identities = {step.cell.id: step.state.identity(step.cell.owner_id) for step in moving if step.state.status in LIVE}
    staying = Cell.objects.filter(identity__in=identities.values(), status__in=LIVE)
    taken = set(staying.exclude(pk__in=[step.cell.id for step in moving]).values_list("identity", flat=True))
    found = []
    for step in plan:
        identity = identities.get(step.cell.id)
        twin = identity is not None and identity in taken
        found.append(replace(step, skipped="The same text is stored again, and that one stays.") if twin else step)
        taken.add(identity)
    return found if found == plan else _skip_duplicates(found)  # One that stays keeps its text from the others.


def _plan(moves: Moves) -> list[Change]:
    return [step.change for step in _plan_steps(moves)]


def _restore(actor: Actor, moves: Moves, reason: str) -> list[Change]:
    """The rules that come back were in force together. Each is checked against any that the restore cannot move."""
    steps = _plan_steps(moves)
    moving = [step for step in steps if not step.skipped]
    staying = {step.cell.id for step in steps if step.skipped and step.cell.state.in_force}
    changes = {step.cell.id: step.change for step in steps}
    for step in moving:
        store.lock(step.cell)
    # Two may be about to swap their texts.
    Cell.objects.filter(pk__in=[step.cell.id for step in moving]).update(identity=None)
    for step in moving:
        cell, state = step.cell, step.state
        check = holds.check_rule(state, cell.id) if staying and holds.needs_check(cell.state, state) else None
        if check and any(finding.rule.id in staying for finding in check.blocking):
            Cell.objects.filter(pk=cell.pk).update(identity=cell.identity)
            pending.hold_change(actor, pending.HELD_EDIT, cell, state, reason, check)
            skipped = "It conflicts with a rule that stays, and waits for review."
            changes[cell.id] = replace(step.change, skipped=skipped)
        else:
            store.change(store.Step(actor, cell, state, "rolled back", reason))
            contradictions.queue([cell] if cell.mandatory else [], audit=True)
    return list(changes.values())


CELLS = SnapshotKind("memory_cell", _compare, _plan, _restore)
