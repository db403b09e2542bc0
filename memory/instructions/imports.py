"""An import's life: the worker judges it, a person adjusts and accepts it, and the worker writes it."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from governance import audit, schedules, tags
from governance.actors import Actor
from governance.errors import Conflict, Invalid, NotFound
from governance.locks import advisory_lock
from governance.models import Role
from governance.text import canonical_json
from memory import jobs
from memory.encryption import current_key
from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER, SCREEN, SCREEN_JUDGE
from memory.inference.preparation import preparing
from memory.instructions import plans
from memory.instructions.plans import Plan
from memory.instructions.preview import check
from memory.instructions.writes import write_entries
from memory.models import RuleImport
from memory.reviews.case import OVERRIDE, REPLACE
from memory.storage.permissions import with_present_role

State = RuleImport.State
BUSY = (State.CHECKING, State.APPLYING)
NEEDED = (JUDGE, JUDGE_EMBEDDER, SCREEN, SCREEN_JUDGE)
KEPT_FOR = timedelta(days=1)
SECONDS_A_STEP = 2
CHOSEN = ("ticked", "mandatory", "replaces", "content", "resolution", "release", "guards")


def start(*, actor: Actor, files: Mapping[str, str], project: str, whole: bool = False) -> RuleImport:
    """Plan an import, and queue it for the worker to check. Raises Invalid if the files hold no entries."""
    with audit.refusals(actor, "rules.import"):
        actor.require_reviewer("import rules")
    planned = plans.plan(actor, plans.with_clean_paths(files), project, whole=whole)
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
    if not (row := actor.reads_all and RuleImport.objects.select_related("actor").filter(pk=import_id).first()):
        raise NotFound("There is no such import. One that is not accepted is dropped after a day.")
    return row


def plan_of(row: RuleImport) -> Plan:
    return Plan.loaded(row.plan)


def present(row: RuleImport) -> dict[str, Any]:
    progress = {"id": row.id, "state": row.state, "done": row.done, "total": row.total}
    return progress | {"waits_for": waits_for(row), "outcomes": outcomes(row)} | plan_of(row).present()


def waits_for(row: RuleImport) -> str:
    doing = preparing(*NEEDED) if row.state in BUSY else ""
    return doing and f"This import waits for the judge, which takes a few minutes on a first start. {doing}"


def outcomes(row: RuleImport) -> dict[str, int]:
    return dict(Counter(entry.outcome for entry in plan_of(row).entries if entry.outcome))


def accept(*, actor: Actor, import_id: UUID, choices: Sequence[Mapping[str, Any]] = ()) -> RuleImport:
    """Apply a person's choices, and queue the import for writing. Raises Conflict unless it is ready.

    A choice names an entry by `index`, and may set `add_tags` and any of `CHOSEN`.
    """
    with audit.refusals(actor, "rules.import", import_id), advisory_lock(f"import {import_id}"), transaction.atomic():
        actor.require_reviewer("import rules")
        if (row := get(actor, import_id)).state != State.READY:
            raise Conflict(f"This import is {row.state}, and only one that is ready can be accepted.")
        planned = plan_of(row)
        offered = [entry for entry in planned.entries if entry.ticked and entry.status != "removed"]
        for choice in choices:
            _adjust(planned, choice)
        row.declined = [entry.digest for entry in offered if not entry.ticked]
        row.actor, row.state, row.done = actor.principal, State.APPLYING, 0
        save(row, planned)
        audit.record(actor, "rules.import", row.id, project=row.project, entries=sum(e.ticked for e in planned.entries))
        schedules.wake(jobs.IMPORT)
    return row


def _adjust(planned: Plan, choice: Mapping[str, Any]) -> None:
    if choice["index"] >= len(planned.entries):
        raise Invalid(choices=f"There is no entry {choice['index']}.")
    entry = planned.entries[choice["index"]]
    edited = choice.get("content", entry.content) != entry.content
    vars(entry).update({name: choice[name] for name in CHOSEN if name in choice})
    if entry.resolution == REPLACE.name and not all(finding.get("replaceable") for finding in entry.conflicts):
        raise Invalid(choices=f"{entry.place} cannot replace a rule that reaches further than it does.")
    if entry.resolution == OVERRIDE.name and not all(finding.get("overridable") for finding in entry.conflicts):
        raise Invalid(choices=f"{entry.place} cannot be an exception to a rule that reaches no further than it does.")
    if edited:  # What was released is the text that the preview showed.
        entry.release = False
    entry.tags = list(tags.parse([*entry.tags, *choice.get("add_tags", ())]))
    try:
        if entry.ticked:
            entry.state(planned.project)
    except Invalid as error:
        raise Invalid(choices=f"{entry.place}: {error.in_words}") from error


def cancel(*, actor: Actor, import_id: UUID) -> None:
    with audit.refusals(actor, "rules.import", import_id), advisory_lock(f"import {import_id}"):
        actor.require_reviewer("cancel an import")
        if not RuleImport.objects.unaccepted().filter(pk=import_id).delete()[0]:
            raise Conflict("This import has been accepted, or has gone.")


def waiting() -> int:
    return RuleImport.objects.filter(state__in=BUSY).count()


def step() -> int:
    RuleImport.objects.unaccepted().filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    # At random, so that one which keeps failing holds up no other.
    busy = RuleImport.objects.filter(state__in=BUSY).order_by("?")
    return sum(map(advance, busy.values_list("pk", flat=True)[:1]))


def advance(import_id: UUID) -> int:
    """Work on an import briefly, and return how many entries were done.

    Safe to kill: judging changes nothing, and each write has an idempotency key.
    """
    if preparing(*NEEDED):  # Without the models, every rule would be held.
        return 0
    with advisory_lock(f"import {import_id}"):
        if not (row := RuleImport.objects.filter(pk=import_id, state__in=BUSY).first()):
            return 0
        planned, began, deadline = plan_of(row), row.done, time.monotonic() + SECONDS_A_STEP
        actor, checking = _actor_of(row), row.state == State.CHECKING
        for done in check(actor, planned, began) if checking else write_entries(actor, row, planned):
            row.done = done
            if time.monotonic() > deadline:
                break
        if row.done == row.total:
            row.state = State.READY if checking else State.DONE
        if row.state == State.DONE:  # The cells are the record from here on, and erasure would not find this copy.
            blank: dict[str, Any] = {"content": "", "heading": "", "previous": "", "section": [], "written": {}}
            planned.author = ""
            planned.entries = [
                replace(entry, **blank, findings=[], flags=[], suggested_guards=[]) for entry in planned.entries
            ]
        with transaction.atomic():
            if RuleImport.objects.filter(pk=row.pk).select_for_update().values_list("pk"):
                save(row, planned)
        return row.done - began


def _actor_of(row: RuleImport) -> Actor:
    """A sync writes as a reviewer, for as long as its key works."""
    if row.key and row.key.state == "active":
        return Actor(row.actor, Role.REVIEWER, row.key)
    operator = Actor.operator()
    return operator if row.actor == operator.principal else with_present_role(row.actor, row.key)
