"""An import's life: the worker judges it, a person adjusts and accepts it, and the worker writes it."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from governance import audit, schedules, tags
from governance.actors import Actor
from governance.errors import Conflict, Invalid, NotFound, Refusal
from governance.locks import taking_turns
from governance.models import Person, Principal
from governance.text import canonical_json, clean_name
from memory import jobs
from memory.cells import edits, reads
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.encryption.rekeying import current_key
from memory.instructions import planning
from memory.instructions.entries import Entry
from memory.instructions.planning import SOURCE, Plan
from memory.models import RuleImport

State = RuleImport.State
KEPT_FOR = timedelta(days=1)
SECONDS_A_STEP = 2


def start(*, actor: Actor, files: Mapping[str, str], project: str, whole: bool = False) -> RuleImport:
    with audit.refusals(actor, "rules.import"):
        actor.require_reviewer("import rules")
    planned = planning.plan(
        actor, {clean_name("files", path, 500): text for path, text in files.items()}, project, whole=whole
    )
    if not planned.entries:
        raise Invalid(files=" ".join(["They hold no text to import.", *planned.notes]))
    row = RuleImport(actor=actor.principal, project=planned.project, files=list(files), total=len(planned.entries))
    save(row, planned)
    schedules.wake(jobs.IMPORT)
    return row


def save(row: RuleImport, planned: Plan) -> None:
    row.plan_json, row.cipher_key = canonical_json(asdict(planned)), "" if row.state == State.DONE else current_key()
    row.save()


def get(actor: Actor, import_id: UUID) -> RuleImport:
    if not (row := actor.is_person and RuleImport.objects.select_related("actor").filter(pk=import_id).first()):
        raise NotFound("There is no such import. One that is not accepted is dropped after a day.")
    return row


def plan_of(row: RuleImport) -> Plan:
    return Plan.loaded(row.plan)


def present(row: RuleImport) -> dict[str, Any]:
    progress = {"id": row.id, "state": row.state, "done": row.done, "total": row.total}
    return progress | {"outcomes": outcomes(row)} | plan_of(row).present()


def outcomes(row: RuleImport) -> dict[str, int]:
    return dict(Counter(entry.outcome for entry in plan_of(row).entries if entry.outcome))


def accept(*, actor: Actor, import_id: UUID, choices: Sequence[Mapping[str, Any]] = ()) -> RuleImport:
    """A choice names an entry by `index`, and may set `ticked`, `mandatory`, `replaces`, `content` and `add_tags`."""
    with audit.refusals(actor, "rules.import", import_id), taking_turns(f"import {import_id}"), transaction.atomic():
        actor.require_reviewer("import rules")
        if (row := get(actor, import_id)).state != State.READY:
            raise Conflict(f"This import is {row.state}, and only one that is ready can be accepted.")
        planned = plan_of(row)
        offered = [entry for entry in planned.entries if entry.ticked]
        for choice in choices:
            adjust(planned, choice)
        row.declined = [entry.digest for entry in offered if not entry.ticked]
        row.actor, row.state, row.done = actor.principal, State.APPLYING, 0
        save(row, planned)
        audit.record(actor, "rules.import", row.id, project=row.project, entries=sum(e.ticked for e in planned.entries))
        schedules.wake(jobs.IMPORT)
    return row


def adjust(planned: Plan, choice: Mapping[str, Any]) -> None:
    if choice["index"] >= len(planned.entries):
        raise Invalid(choices=f"There is no entry {choice['index']}.")
    entry = planned.entries[choice["index"]]
    vars(entry).update(
        {name: choice[name] for name in ("ticked", "mandatory", "replaces", "content") if name in choice}
    )
    entry.tags = list(tags.parse([*entry.tags, *choice.get("add_tags", ())]))
    try:
        if entry.ticked:
            planning.state_of(entry)
    except Invalid as error:
        raise Invalid(choices=f"{entry.place}: {error.message}") from error


def cancel(*, actor: Actor, import_id: UUID) -> None:
    with audit.refusals(actor, "rules.import", import_id), taking_turns(f"import {import_id}"):
        actor.require_reviewer("cancel an import")
        if not RuleImport.objects.unaccepted().filter(pk=import_id).delete()[0]:
            raise Conflict("This import has been accepted, or has gone.")


def waiting() -> int:
    return RuleImport.objects.filter(state__in=(State.CHECKING, State.APPLYING)).count()


def step() -> int:
    RuleImport.objects.unaccepted().filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    # At random, so that one which keeps failing holds up no other.
    busy = RuleImport.objects.filter(state__in=(State.CHECKING, State.APPLYING)).order_by("?")
    return sum(map(advance, busy.values_list("pk", flat=True)[:1]))


def advance(import_id: UUID) -> int:
    """Safe to kill: judging changes nothing, and each write has an idempotency key."""
    with taking_turns(f"import {import_id}"):
        if not (row := RuleImport.objects.filter(pk=import_id, state__in=(State.CHECKING, State.APPLYING)).first()):
            return 0
        planned, began, deadline = plan_of(row), row.done, time.monotonic() + SECONDS_A_STEP
        actor, checking = actor_of(row.actor), row.state == State.CHECKING
        for done in planning.judge(actor, planned, began) if checking else apply(actor, row, planned):
            row.done = done
            if time.monotonic() > deadline:
                break
        if row.done == row.total:
            row.state = State.READY if checking else State.DONE
        if row.state == State.DONE:  # The cells are the record from here on, and erasure would not find this copy.
            planned.entries = [replace(e, content="", heading="", previous="", findings=[]) for e in planned.entries]
        with transaction.atomic():
            if RuleImport.objects.filter(pk=row.pk).select_for_update().values_list("pk"):
                save(row, planned)
        return row.done - began


def actor_of(principal: Principal) -> Actor:
    """With the role that they have now."""
    if not (person := Person.objects.filter(principal=principal).first()):
        return Actor.operator()
    return Actor.of(person) if person.is_active else Actor(principal, "viewer")


def apply(actor: Actor, row: RuleImport, planned: Plan) -> Iterator[int]:
    """What goes or changes comes first, so that it does not hold what takes its place."""
    order = sorted(
        enumerate(planned.entries), key=lambda each: (each[1].status != "removed", each[1].status != "changed")
    )
    for done, (index, entry) in list(enumerate(order, 1))[row.done :]:
        try:
            if entry.ticked:
                outcome = write(actor, planned.project, entry, f"import {row.id} {index}")
                entry.outcome, entry.note = outcome.name, outcome.message
                entry.cell_id = str(outcome.cell.id) if outcome.cell else None
        except Refusal as refusal:
            entry.outcome, entry.note = "failed", refusal.message
        yield done


def write(actor: Actor, project: str, entry: Entry, key: str) -> Outcome:
    source = {"project": project, "file": entry.file, "line": entry.line, "digest": entry.digest}
    reason = planning.REMOVED if entry.status == "removed" else f"Imported from {entry.place}."
    if not (entry.cell_id and entry.version and (entry.replaces or entry.status == "removed")):
        return write_cell(
            actor=actor, draft=Draft(planning.fields_of(entry) | {"metadata": {SOURCE: source}}, reason, key)
        )
    options: dict[str, Any] = {
        "actor": actor,
        "cell_id": UUID(entry.cell_id),
        "version": entry.version,
        "reason": reason,
    }
    if entry.status == "removed":
        return edits.delete_cell(**options, idempotency_key=key)
    # What reviewers have added to it stays.
    seen = reads.all_versions().get(cell=options["cell_id"], number=entry.version).as_cell()
    changes = {"content": entry.content, "paths": entry.paths, "mandatory": entry.mandatory}
    changes |= {"tags": sorted({*seen.tags, *entry.tags}), "metadata": seen.metadata | {SOURCE: source}}
    return edits.edit_cell(**options, changes=changes, idempotency_key=key)
