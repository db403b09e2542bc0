"""Cells that their owner names by a key, as a key-value store does. Setting one needs no read first."""

from copy import copy
from dataclasses import replace
from typing import Any

from django.db.models import Q

from governance import access, idempotency
from governance.actors import Actor
from governance.errors import Invalid, Stale
from governance.locks import advisory_lock
from memory.cells import edits
from memory.cells.outcomes import Outcome
from memory.cells.stale_writes import deleted_meanwhile
from memory.cells.writes import Draft, write_cell
from memory.domain.state import KEY
from memory.models import Cell
from memory.storage import reads


def set_keyed(*, actor: Actor, key: str, draft: Draft, delete: bool = False) -> Outcome:
    """Create, edit or delete the actor's cell with this key. Raises Stale if it changed while the write waited."""
    if not delete and "content" not in draft.fields:
        raise Invalid(content="This field is required.")
    (metadata := copy(draft.fields.get("metadata", {})))[KEY] = key
    fields = {**draft.fields, "metadata": metadata}
    with advisory_lock(f"keyed {actor.principal.pk} {key}"):
        # A retry may find a cell where the first try found none, so it cannot be left to the write that it becomes.
        if draft.idempotency_key and (first := idempotency.first_outcome(actor, draft.idempotency_key)):
            return Outcome.replayed(first)
        named = reads.with_metadata({KEY: key}) & Q(owner=actor.principal) & access.same_end_user(actor)
        cell: Cell | None = reads.visible_cells(actor).live().filter(named).order_by("sequence").last()
        if not cell:
            if delete:
                return _nothing_to_delete(actor, draft)
            if deleted_meanwhile(actor, draft.timing, named):
                raise Stale("This entry was deleted while the write waited, so it stays deleted.")
            return write_cell(actor=actor, draft=replace(draft, fields=fields))
        options: dict[str, Any] = {name: getattr(draft, name) for name in ("reason", "idempotency_key", "timing")}
        if delete:
            return edits.delete_cell(actor=actor, cell_id=cell.id, **options)
        return edits.edit_cell(actor=actor, cell_id=cell.id, changes=fields, **options)


def _nothing_to_delete(actor: Actor, draft: Draft) -> Outcome:
    """Record that nothing changed, so that a replay does not delete what has taken the key since."""
    outcome = Outcome("unchanged")
    if attempt := idempotency.Attempt.of(draft.idempotency_key, "delete by key"):
        attempt.record(actor, outcome.stored()).save(force_insert=True)
    return outcome
