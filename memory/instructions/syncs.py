"""A sync: an import of what was merged in git, which nobody previews. So it undoes nothing that a person decided."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from governance import audit, ownership, reviews, schedules, tags
from governance.actors import Actor
from governance.errors import Conflict, Forbidden, NotFound
from governance.locks import advisory_lock
from governance.models import Review, Role
from governance.secret_detection import masked
from governance.text import canonical_json, printable
from memory import jobs
from memory.cells import pending
from memory.domain.imported_source import SOURCE
from memory.domain.state import LIVE, Priority, Status
from memory.encryption import current_key
from memory.instructions import drift, imports, plans
from memory.instructions.drift import History
from memory.instructions.entries import Entry
from memory.instructions.plans import Plan
from memory.models import Cell, Mirror, RuleImport
from memory.storage.reads import visible_cells
from openmemo.rules.outline import own_text

MOST_ANCESTORS = 2000


@dataclass(frozen=True)
class Commit:
    commit: str
    author: str
    committed_at: datetime
    ancestors: Sequence[str]


def start(*, actor: Actor, files: Mapping[str, str], source: Commit, project: str | None = None) -> RuleImport:
    """Plan a sync, and queue it for the worker. One that changes nothing is done at once, and is not saved."""
    with audit.refusals(actor, "rules.sync"):
        own = _project_of(actor, project)
        with advisory_lock(f"sync {own}"):
            if RuleImport.objects.filter(project=own, state=RuleImport.State.APPLYING).exists():
                raise Conflict("Another sync or import of this project is being written.", code="sync_under_way")
            mirror = Mirror.objects.filter(project=own).first() or Mirror(project=own, ancestors=[])
            _require_no_older(source, mirror)
            files = plans.with_clean_paths(files)
            planned = plans.plan(replace(actor, role=Role.REVIEWER), files, own, whole=True, suggest=False)
            planned.commit, planned.author = source.commit, printable(source.author)
            cells = {str(cell.id): cell for cell in plans.imported_into(own, Cell.objects.all())}
            history = History(cells.values())
            _respect_decisions(planned, cells, history, mirror)
            _require_most_to_stay(planned, cells)
            with transaction.atomic():
                if any(row.erased != mirror.erased for row in Mirror.objects.filter(project=own).select_for_update()):
                    raise Conflict("Something of this project's has just been erased.", code="sync_under_way")
                _close_outdated_requests(actor, planned, history)
                return _queue(actor, planned, mirror, source, files)


def foresee(actor: Actor, planned: Plan) -> list[str]:
    """What a sync of these files would refuse, or leave to a person. The judge and screening are not asked."""
    if not (mirror := Mirror.objects.filter(project=planned.project).first()):
        return []
    cells = {str(cell.id): cell for cell in plans.imported_into(planned.project, visible_cells(actor))}
    planned = Plan(planned.project, deepcopy(planned.entries))
    _respect_decisions(planned, cells, History(cells.values()), Mirror(erased=mirror.erased if actor.is_sync else []))
    try:
        _require_most_to_stay(planned, cells)
    except Conflict as refusal:
        return [f"A sync will be refused. {refusal.message}"]
    waiting = (entry for entry in planned.entries if entry.waits and (entry.ticked or entry.moved))
    return [*planned.notes, *(f"After a sync, {_change_in(entry)} will wait for a person." for entry in waiting)]


def _change_in(entry: Entry) -> str:
    return f"the removal of the rule {entry.cell_id}" if entry.status == "removed" else f"the change at {entry.place}"


def _project_of(actor: Actor, named: str | None) -> str:
    if not actor.is_sync:
        raise Forbidden("This needs a sync key. An admin makes one with `openmemo key create --sync PROJECT`.")
    if named and ownership.project_name(named) != actor.projects[0]:
        raise Forbidden(
            f"This key syncs {actor.projects[0]}, and the checkout is {printable(named)}.", code="project_denied"
        )
    return actor.projects[0]


def _require_no_older(source: Commit, last: Mirror) -> None:
    """A shallow clone knows no ancestors, and then the times decide."""
    if not last.commit or last.commit in (source.commit, *source.ancestors):
        return
    if source.commit in last.ancestors or source.committed_at < last.committed_at:
        problem = f"The commit {source.commit[:12]} is older than {last.commit[:12]}, which was synced already."
        raise Conflict(f"{problem} To go back, revert in git.", code="older_commit")


def _require_most_to_stay(planned: Plan, cells: Mapping[str, Cell]) -> None:
    in_force = {id for id, cell in cells.items() if cell.state.in_force}
    removed = sum(
        entry.status == "removed" or not entry.mandatory or bool(entry.paths and not cells[entry.cell_id].paths)
        for entry in planned.entries
        if entry.ticked and entry.cell_id and entry.cell_id in in_force
    )
    if removed > len(in_force) / 2 and (removed > 1 or all(entry.status == "removed" for entry in planned.entries)):
        raise Conflict(
            f"This would remove {removed:,} of the project's {len(in_force):,} rules, or limit them to some files. "
            f"If this is the repository of {planned.project}, and that is meant, a reviewer runs "
            "`openmemo import-rules . --remove` once.",
            code="mass_removal",
        )


def _needs_a_person(cell: Cell, project: str) -> bool:
    """Merging in one repository is not enough to change these."""
    is_special = cell.priority == Priority.CRITICAL or cell.protected or cell.guards or cell.owners
    return bool(is_special) or tags.values(cell.tags, "project") != [project]


def _respect_decisions(planned: Plan, cells: Mapping[str, Cell], history: History, mirror: Mirror) -> None:
    settled = {*history.turned_down(), *(drift.asked_for_in(review) for review in history.requests)}
    for entry in list(planned.entries):
        cell = cells.get(entry.cell_id or "")
        if entry.status == "invalid":
            entry.outcome = "failed"
        elif entry.status != "removed" and _was_erased(entry, mirror):
            entry.ticked = entry.moved = False
            planned.notes.append(f"{entry.place} has text that was erased in OpenMemo. Take it out of the file.")
        elif entry.status in ("new", "changed") and entry.digest in settled:
            entry.ticked = False
        elif cell and entry.status == "unchanged":
            _keep_its_place(entry, cell, planned.project)
            entry.moved = entry.moved and not (entry.waits and entry.digest in settled)
        elif cell and entry.ticked and cell.status != Status.ACTIVE:
            _replace_what_waits(entry, cell, planned)
        elif cell and entry.status == "removed" and history.keeps(cell):
            entry.ticked = False
            planned.notes.append(f"{entry.file} lacks the rule {cell.id}, which stays until a person removes it.")
        elif cell and entry.ticked:
            entry.waits = _needs_a_person(cell, planned.project) or history.was_changed_here(cell)
    _hold_rewordings(planned, cells, history)


def _was_erased(entry: Entry, mirror: Mirror) -> bool:
    return entry.digest in mirror.erased or Mirror.digest_of(own_text(entry)) in mirror.erased


def _replace_what_waits(entry: Entry, cell: Cell, planned: Plan) -> None:
    """What was never let in simply goes. If it waited for a person, and not for a conflict, so does its successor."""
    waiting = Review.objects.open().filter(subject_id=cell.id)
    by_hand = waiting.filter(details__by_hand=True).exists()
    if entry.status == "removed":
        entry.ticked = not by_hand
        return
    planned.entries += [] if by_hand else [plans.removal_of(cell, ticked=True)]
    entry.replaces, entry.waits = False, by_hand or waiting.filter(kind=pending.PROPOSAL).exists()


def _keep_its_place(entry: Entry, cell: Cell, project: str) -> None:
    """A new heading may change what a rule means, and a new line number does not."""
    if cell.status != Status.ACTIVE:
        entry.moved = False
    elif _needs_a_person(cell, project):
        entry.moved = entry.waits = entry.moved and entry.section != cell.section
    elif (
        entry.content == cell.content
        and entry.home == plans.file_of(cell)
        and entry.digest != cell.metadata[SOURCE].get("digest")
    ):
        entry.moved, entry.version = True, cell.version  # The file has caught up with an edit made here.


def _hold_rewordings(planned: Plan, cells: Mapping[str, Cell], history: History) -> None:
    """Of what a person has removed or rewritten, as the file last had it."""
    removed = {entry.cell_id for entry in planned.entries if entry.status == "removed"}
    gone = [cell for cell in cells.values() if cell.mandatory and cell.status not in LIVE]
    decided = [
        cell
        for cell in gone
        if _needs_a_person(cell, planned.project)
        or history.was_changed_here(cell)
        or not plans.was_removed(cell.versions.latest("number"))
    ]
    decided += [cell for id, cell in cells.items() if id in removed and history.was_changed_here(cell)]
    new = [entry for entry in planned.entries if entry.ticked and entry.status == "new" and entry.mandatory]
    for entry, _ in plans.predecessors(new, list(map(history.as_last_taken, decided))):
        entry.waits = True


def _close_outdated_requests(actor: Actor, planned: Plan, history: History) -> None:
    """What an earlier commit asked for, and this one no longer does."""
    digests = {entry.digest for entry in planned.entries}
    removed = {entry.cell_id for entry in planned.entries if entry.status == "removed"}
    for review in (review for review in history.requests if review.is_open and review.actor_id == actor.principal.pk):
        digest = drift.asked_for_in(review)
        if digest not in digests if digest else str(review.subject_id) not in removed:
            reviews.close_as_moot(review)


def _queue(actor: Actor, planned: Plan, mirror: Mirror, source: Commit, files: Mapping[str, str]) -> RuleImport:
    if mirror.commit != source.commit:
        audit.record(actor, "rules.sync", project=planned.project, commit=source.commit)
        known = [*source.ancestors, *filter(None, [mirror.commit]), *mirror.ancestors]
        mirror.ancestors = list(dict.fromkeys(known))[:MOST_ANCESTORS]
    mirror.commit, mirror.committed_at, mirror.synced_at = source.commit, source.committed_at, timezone.now()
    has_erased = any(_was_erased(entry, mirror) for entry in planned.entries if entry.status != "removed")
    mirror.files_json = canonical_json({} if has_erased else {path: masked(text) for path, text in files.items()})
    mirror.cipher_key = current_key()
    mirror.save()
    row = RuleImport(
        actor=actor.principal, key=actor.key, project=planned.project, files=list(files), total=len(planned.entries)
    )
    if any(entry.ticked or entry.moved for entry in planned.entries):
        row.state = RuleImport.State.APPLYING
        imports.save(row, planned)
        schedules.wake(jobs.IMPORT)
    else:
        row.state, row.done, row.plan_json = RuleImport.State.DONE, row.total, canonical_json(asdict(planned))
    return row


def get(actor: Actor, sync_id: UUID) -> RuleImport:
    if not (row := RuleImport.objects.filter(pk=sync_id, actor=actor.principal, key__isnull=False).first()):
        raise NotFound("There is no such sync.")
    return row


def present(row: RuleImport) -> dict[str, Any]:
    """Without any text: the key may not read what people have made of its rules."""
    planned = imports.plan_of(row)
    changed = [entry for entry in planned.entries if entry.outcome and entry.outcome != "duplicate"]
    for entry in (entry for entry in changed if entry.outcome == "held" and entry.status != "new"):
        entry.note = f"Nothing changes for agents until a person decides on {_change_in(entry)}."
    return {
        **{name: getattr(row, name) for name in ("id", "state", "project", "done", "total")},
        "commit": planned.commit,
        "outcomes": dict(Counter(entry.outcome for entry in changed)),
        "entries": [
            {name: getattr(entry, name) for name in ("file", "outcome", "note", "cell_id")}
            | {"line": None if entry.status == "removed" else entry.line}
            for entry in changed
        ],
        "notes": planned.notes,
    }
