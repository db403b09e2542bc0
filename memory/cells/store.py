"""The only code that writes cells. Each change appends a version, an audit row and the index together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import IntegrityError, connection
from django.db.models import Model
from django.utils import timezone

from governance import access, audit, tags
from governance.actors import Actor
from governance.errors import Conflict, Stale
from governance.models import Payload, Review
from governance.sql import insert
from governance.text import canonical_json
from memory.cells import contradictions, pending
from memory.domain.state import FIELDS, KEY, LIVE, OF_RULES, CellState, Status
from memory.models import Cell, CellVersion, Scene, Untended
from memory.models.cells import USAGE
from memory.rules import owners
from memory.storage import encryption_keys, index, integrity, rulebook, segments
from memory.storage.vectors import Embedded

# A version's change, and the audit log's name for it.
ACTIONS = {"created": "create", "edited": "edit", "reverted": "revert", "deleted": "delete", "expired": "expire"}
ACTIONS |= {"approved": "approve", "rejected": "reject", "superseded": "supersede", "merged": "merge"}
ACTIONS |= {"released": "release", "restored": "restore", "undid": "undo", "confirmed": "confirm"}
ACTIONS |= {"erased": "erase", "rolled back": "roll_back", "quarantined": "quarantine", "ended": "end"}

# A change to any of these reopens the question of what a cell contradicts.
JUDGED_ON = {"content", "status", "tags", "visibility", "scene", "cell_type", "mandatory", "confidence", "observed_at"}


@dataclass(frozen=True)
class Step:
    """One change to one cell."""

    actor: Actor
    cell: Cell
    state: CellState
    change: str
    reason: str = ""
    review: Review | None = None


def lock(cell: Cell, *, touches_rules: bool = False) -> None:
    """Lock a cell, which must still be as it was read. The order is always: rule book, cell, review."""
    if cell.mandatory or touches_rules:
        rulebook.lock()
    require_version(locked_version(cell), cell.version)


def lock_both(a: Cell, b: Cell) -> tuple[Cell, Cell]:
    """Lock two cells, and return the older and the newer, which is also the order of the locks."""
    older, newer = sorted((a, b), key=lambda cell: cell.sequence)
    lock(older, touches_rules=newer.mandatory)
    lock(newer)
    return older, newer


def locked_version(cell: Cell) -> int:
    """0 if it has gone with its end user."""
    return Cell.objects.select_for_update(no_key=True).filter(pk=cell.pk).values_list("version", flat=True).first() or 0


def require_version(current: int, seen: int) -> None:
    if current != seen:
        problem = f"This entry is now at version {current}, not {seen}. Read it again, and redo the change."
        raise Stale(problem, fields={"version": [problem]})


def create(steps: Sequence[Step], embedded: Embedded) -> None:
    assert connection.in_atomic_block
    cipher_keys = encryption_keys.keys_of({step.state.collection for step in steps})
    for step in steps:
        access.require_same_end_user(step.actor, step.state.end_user_id)
        _set_state(step.cell, step.state)
        step.cell.cipher_key = cipher_keys[step.state.collection]
        step.cell.created_at = step.cell.updated_at
    versions = [_next_version(step) for step in steps]
    cells = [step.cell for step in steps]
    _save_scenes(cell.scene for cell in cells)
    insert(cells, *_history(steps, versions), [Untended(cell=cell) for cell in cells])
    index.add(cells, embedded)
    contradictions.queue(cells)
    if any(step.state.in_force for step in steps):
        rulebook.advance()


class History(NamedTuple):
    """The steps that a cell took elsewhere, each with its time."""

    steps: Sequence[tuple[Step, datetime]]
    touched_at: datetime | None

    @property
    def last(self) -> Step:
        return self.steps[-1][0]


def replay(actor: Actor, histories: Sequence[History]) -> None:
    """Create cells with the histories that they had elsewhere."""
    assert connection.in_atomic_block
    cipher_keys = encryption_keys.keys_of({history.last.state.collection for history in histories})
    cells, versions, scenes = [history.last.cell for history in histories], [], []
    texts: dict[UUID, dict[int, str]] = defaultdict(dict)
    for cell, history in zip(cells, histories, strict=True):
        cell.created_at, cell.cipher_key = history.steps[0][1], cipher_keys[history.last.state.collection]
        for step, moment in history.steps:
            _set_state(cell, step.state)
            cell.updated_at = timezone.now() if step.actor is actor else min(moment, timezone.now())
            versions.append(_next_version(step))
            scenes.append(cell.scene)
            texts[cell.id][cell.version] = cell.content
        cell.touched_at = cell.touched_at and (history.touched_at or cell.touched_at)
    _save_scenes(scenes)
    events = [audit.event(actor, "cell.import", cell.id, version=cell.version, status=cell.status) for cell in cells]
    insert(cells, [version.payload for version in versions], versions, events, [Untended(cell=cell) for cell in cells])
    index.add_histories(cells, texts)
    for mandatory in (False, True):
        contradictions.queue([cell for cell in cells if cell.mandatory == mandatory], audit=mandatory)
    if any(history.last.state.in_force for history in histories):
        rulebook.advance()


def change(step: Step, embedded: Embedded | None = None) -> None:
    """Take a cell to the step's state, as a new version. The caller holds its lock. Raises Conflict for a duplicate."""
    assert connection.in_atomic_block
    cell, old = step.cell, step.cell.state
    access.require_same_end_user(step.actor, cell.end_user_id)
    last = cell.versions.select_related("payload").latest("number")
    if cell.withheld or not integrity.agrees(cell, last):
        if not step.actor.can_review:
            raise Stale("This entry was altered outside OpenMemo, so only a person can change it.")
        # Build on what history holds, or this change would seal an alteration into it.
        old = (integrity.last_verified(cell) or last).as_cell().state
        changes = step.state.difference_from(old if step.change == "restored" else cell.state)
        step = replace(step, state=replace(old, **changes))
        cell.version, cell.version_hash = last.number, last.hash
    if not step.review:  # Deciding that has asked all whom it concerns.
        owners.require_owner(step.actor, step.state, old)
    if step.state.status in LIVE:
        require_no_duplicate(cell, step.state)
    # These change without a new version, so they may have since the cell was read.
    vars(cell).update(Cell.objects.values("cipher_key", *USAGE).get(pk=cell.pk))
    key = encryption_keys.keys_of([step.state.collection])[step.state.collection]
    if key != cell.cipher_key and step.change != "erased":  # Erasing is the way out for what cannot be rekeyed.
        encryption_keys.rekey([cell], key)
    placed = cell.partition, tags.values(cell.tags, "project")
    _set_state(cell, step.state)
    if cell.observed_at != old.observed_at:
        cell.restated_at = None
    elif step.change == "edited" and cell.content != old.content:  # No older fact may end what was just said.
        cell.restated_at = cell.updated_at
    version = _next_version(step)
    _save_scenes([cell.scene])
    try:
        cell.save(force_update=True)
    except IntegrityError as error:
        raise _duplicate_error() from error
    insert([Untended(cell=cell)], *_history([step], [version]))
    if placed != (cell.partition, tags.values(cell.tags, "project")) or step.change == "restored":
        segments.move(cell.id, cell.partition)
    if old.content != cell.content:
        index.replace(cell, embedded)
    if old.mandatory or cell.mandatory:
        rulebook.advance()
    pending.close_moot(step.actor, cell, but=step.review)
    if step.state.in_force and step.change not in ("undid", "rolled back") and _says_otherwise(old, step.state):
        pending.open_on_exceptions(step.actor, cell, since=last.number)
    if step.state.difference_from(old).keys() & JUDGED_ON:
        closed = contradictions.close_open(step.actor, cell, but=step.review)
        contradictions.queue([cell], audit=contradictions.BETWEEN_RULES in closed)


def _says_otherwise(old: CellState, new: CellState) -> bool:
    return bool(new.difference_from(old).keys() & {"content", "tags", "paths", "guards", "status"})


def supersede(
    actor: Actor, cell: Cell, by: Cell, reason: str, review: Review | None = None, change_name: str = "superseded"
) -> None:
    state = replace(cell.state, status=Status.SUPERSEDED, superseded_by=by.id)
    change(Step(actor, cell, state, change_name, reason, review))


def expire(cell: Cell) -> None:
    """Record that a cell has lapsed. It left every read at the moment that it did."""
    lock(cell)
    change(Step(Actor.maintenance(), cell, replace(cell.state, status=Status.EXPIRED), "expired"))


def require_no_duplicate(cell: Cell, state: CellState) -> None:
    identity = state.identity(cell.owner_id)
    if twin := Cell.objects.filter(identity=identity, status__in=LIVE).exclude(pk=cell.pk).first():
        if not twin.lapsed:
            raise _duplicate_error()
        expire(twin)


def _duplicate_error() -> Conflict:
    return Conflict("That would make this entry an exact duplicate of another with the same owner.", code="duplicate")


def _set_state(cell: Cell, state: CellState) -> None:
    for name in set(FIELDS) - {"collection", "scene", "tags", "paths", "superseded_by", "anchors", *OF_RULES}:
        setattr(cell, name, getattr(state, name))
    cell.collection_id, cell.superseded_by_id = state.collection, state.superseded_by
    cell.ended_at = state.ended_at if state.status == Status.SUPERSEDED else None
    cell.scene = Scene.named(cell.owner, state.scene) if state.scene else None
    cell.tags, cell.paths = list(state.tags), list(state.paths)
    for name in ("anchors", *OF_RULES):
        setattr(cell, name, list(getattr(state, name)) or None)
    cell.scope = tags.scope_keys(state.tags, has_paths=bool(state.paths))
    cell.content_hash, cell.withheld = state.hash_of(state.content), False
    cell.identity = state.identity(cell.owner_id)
    # Never earlier than the last version, whatever this node's clock says: `as_of` depends on the order.
    cell.updated_at = max(timezone.now(), cell.updated_at)
    cell.touched_at = None if cell.is_locked or KEY in state.metadata else cell.updated_at
    cell.stage = Cell.Stage.EXPLORATION if cell.stage == Cell.Stage.DORMANT else cell.stage


def _next_version(step: Step) -> CellVersion:
    cell = step.cell
    version = CellVersion(
        **cell.columns(),
        **step.actor.attribution,
        cell_id=cell.id,
        number=cell.version + 1,
        change=step.change,
        review=step.review,
        created_at=cell.updated_at,
        payload=Payload(
            content=cell.content,
            metadata_json=canonical_json(cell.metadata),
            reason=step.reason,
            cipher_key=cell.cipher_key,
        ),
    )
    version.seal(cell.version_hash)
    cell.version, cell.version_hash = version.number, version.hash
    return version


def _save_scenes(named: Iterable[Scene | None]) -> None:
    scenes = {scene.id: scene for scene in named if scene}
    insert([scenes[scene_id] for scene_id in sorted(scenes)], unless_present=True)


def _history(steps: Sequence[Step], versions: Sequence[CellVersion]) -> list[Sequence[Model]]:
    events = [
        audit.event(
            step.actor,
            f"cell.{ACTIONS[step.change]}",
            step.cell.id,
            version.payload,
            version=version.number,
            status=version.status,
        )
        for step, version in zip(steps, versions, strict=True)
    ]
    return [[version.payload for version in versions], versions, events]
