"""What agents report of their tasks, and the playbooks that come of it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid5

from django.db import transaction

from governance import audit, constitution, end_users, tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.locks import advisory_lock
from governance.text import canonical_json, normalised
from memory.cells import reinforcement
from memory.cells.writes import Draft, write_cell
from memory.domain.state import PLAYBOOK, Status
from memory.lifecycle import forgetting
from memory.models import Cell, Playbook, Signal
from memory.storage import reads

NUMBERING = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s+")


@dataclass(frozen=True)
class Reported:
    cells: list[Cell]
    unknown: list[UUID]
    playbook: Cell | None


def report(
    *,
    actor: Actor,
    outcome: str,
    cell_ids: Collection[UUID] = (),
    task: str = "",
    steps: Sequence[str] = (),
    given: Collection[str] = (),
    at: datetime | None = None,
) -> Reported:
    """Record a task's outcome for its cells and steps. It counts once a session for each, so a retry is harmless."""
    with audit.refusals(actor, "cell.feedback"):
        actor.require_writer()
        steps = [text for step in steps if (text := " ".join(NUMBERING.sub("", step).split()))]
        if not (cell_ids or steps):
            raise Invalid(cell_ids="Name the cells that were used, or give the steps that were taken.")
        if len(steps) == 1:
            raise Invalid(steps="Give at least two.")
        playbook = None
        if steps:
            actor = end_users.enrolled(actor)
            playbook = _record_steps(actor, outcome, _playbook_draft(actor, task, steps, given, cell_ids), steps, at)
        wanted = {*cell_ids, *([playbook] if playbook else [])}
        with transaction.atomic():
            visible = reads.visible_cells(actor).live().filter(pk__in=wanted)
            cells = forgetting.lock_cells(list(visible.values_list("pk", flat=True)))
            reinforcement.add(actor, [cell.id for cell in cells], outcome, at)
            (forgetting.touch if outcome == Signal.Kind.SUCCESS else forgetting.restage)(cells)
            audit.record(actor, "cell.feedback", outcome=outcome, cells=len(cells))
    found = {cell.id: cell for cell in reads.as_seen_by(actor, cells)}
    named = list(dict.fromkeys(cell_ids))
    return Reported(
        [found[pk] for pk in named if pk in found],
        [pk for pk in named if pk not in found],
        found.get(playbook) if playbook else None,
    )


def _record_steps(actor: Actor, outcome: str, draft: Draft, steps: Sequence[str], at: datetime | None) -> UUID | None:
    """Only a hash is kept until they have worked often enough. Returns their playbook's cell, if they have one."""
    spelled = [normalised(step).casefold().rstrip(".;") for step in steps]
    scope = sorted(tags.within(draft.fields["tags"], *tags.RESTRICTING))
    steps_id = uuid5(
        actor.principal.pk, canonical_json([spelled, scope, *([actor.end_user.pk] if actor.end_user else [])])
    )
    with advisory_lock(f"playbook {steps_id}"):
        reinforcement.add(actor, [steps_id], outcome, at)
        if (known := Playbook.objects.filter(pk=steps_id).first()) and not _was_rolled_back(known.cell):
            return known.cell_id
        worked = Signal.objects.filter(subject_id=steps_id, kind=Signal.Kind.SUCCESS).count()
        needed = constitution.current().promotion.playbook_successes
        if worked >= needed and (cell := write_cell(actor=actor, draft=draft).cell):
            Playbook.objects.filter(pk=steps_id).delete()
            return Playbook.objects.get_or_create(cell_id=cell.id, defaults={"id": steps_id})[0].cell_id
    return None


def _was_rolled_back(cell: Cell) -> bool:
    """Nobody has turned such a playbook down, so it can be learned again."""
    return cell.status == Status.DELETED and cell.versions.latest("number").change == "rolled back"


def _playbook_draft(
    actor: Actor, task: str, steps: Sequence[str], given: Collection[str], used: Collection[UUID]
) -> Draft:
    """Steps may quote the cells that were used, so they are encrypted if one of those is."""
    encrypted = reads.visible_cells(actor).filter(pk__in=used).exclude(cipher_key="")
    collection = encrypted.values_list("collection", flat=True).first() or "instruction"
    lines = [f"Playbook: {' '.join(task.split()) or steps[0]}", *(f"{i}. {step}" for i, step in enumerate(steps, 1))]
    fields = {"content": "\n".join(lines), "collection": collection, "tags": tuple(given), "visibility": "private"}
    return Draft(fields | {"metadata": {PLAYBOOK: True}}, "These steps have worked repeatedly.")
