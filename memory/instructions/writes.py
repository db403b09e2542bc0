"""Storing an accepted import's entries, and carrying out what was settled in its preview."""

from collections.abc import Iterator
from dataclasses import replace
from textwrap import shorten
from typing import Any
from uuid import UUID

from governance import reviews
from governance.actors import Actor
from governance.decisions import Decision
from governance.errors import Refusal
from governance.models import Review, Role
from governance.secret_detection import masked
from memory.cells import edits, pending
from memory.cells.outcomes import Outcome
from memory.cells.succession import has_guards_of
from memory.cells.writes import Draft, write_cell
from memory.domain.imported_source import SOURCE
from memory.instructions.entries import Entry
from memory.instructions.plans import REMOVED, Plan
from memory.models import RuleImport
from memory.reviews.case import APPROVE, KEEP_BOTH, OVERRIDE, REPLACE, REPLACE_SENTENCE
from memory.rules import owners
from memory.safety.quarantine import RELEASE
from memory.storage import reads

RESOLUTIONS = (KEEP_BOTH.name, REPLACE.name, OVERRIDE.name)
SETTLED = "Settled in the import's preview."


def write_entries(actor: Actor, row: RuleImport, planned: Plan) -> Iterator[int]:
    """Go on from where the import stands, and yield how many entries are done."""
    for done, (index, entry) in list(enumerate(planned.in_writing_order(), 1))[row.done :]:
        try:
            if entry.ticked or entry.moved:
                outcome = _write(actor, planned, entry, f"import {row.id} {index}")
                was_moved = outcome.name == "updated" and not entry.ticked
                entry.outcome, entry.note = "moved" if was_moved else outcome.name, outcome.message
                entry.cell_id = str(outcome.cell.id) if outcome.cell else None
                if outcome.review_id and outcome.name in ("held", "quarantined") and entry.ticked:
                    _settle(actor, entry, Review.objects.get(pk=outcome.review_id))
        except Refusal as refusal:
            entry.outcome, entry.note = "failed", refusal.in_words
        yield done


def _write(actor: Actor, planned: Plan, entry: Entry, key: str) -> Outcome:
    project, verb = planned.project, "Imported from" if entry.ticked else "Moved to"
    reason = REMOVED if entry.status == "removed" else f"{verb} {entry.place}."
    if planned.commit:
        actor, reason = actor.in_session(planned.commit), f"{reason} Commit {planned.commit}, by {planned.author}."
    in_place = entry.replaces or entry.status == "removed" or not entry.ticked
    if not (entry.cell_id and entry.version and in_place):
        writer = replace(actor, role=Role.MEMBER) if entry.waits else actor
        return write_cell(actor=writer, draft=Draft(entry.fields(project), reason, key))
    options: dict[str, Any] = {"actor": actor, "cell_id": UUID(entry.cell_id), "reason": reason, "idempotency_key": key}
    cell = reads.get_cell(actor, options["cell_id"])
    waits = entry.waits or (entry.ticked and not owners.may_change(actor, cell, deleting=entry.status == "removed"))
    if entry.status == "removed" and waits:
        return edits.propose_change(changes={}, delete=True, **options)
    if entry.status == "removed":
        return edits.delete_cell(version=entry.version, **options)
    # What reviewers have added to it stays.
    seen = reads.cell_at_version(cell.id, entry.version)
    changes: dict[str, Any] = {"metadata": seen.metadata | {SOURCE: entry.source(project)}}
    if entry.ticked:
        changes |= {"content": entry.content, "paths": entry.paths, "mandatory": entry.mandatory}
        changes |= {"tags": sorted({*seen.tags, *entry.tags}), "guards": entry.guards}
    if waits:
        return edits.propose_change(changes=changes, **options)
    return edits.edit_cell(changes=changes, version=entry.version, **options)


def _settle(actor: Actor, entry: Entry, review: Review) -> None:
    """Decide the entry's reviews as the preview was answered. Whatever the preview did not show still waits."""
    try:
        if review.is_open and (action := _action(entry, review)):
            why = f"{entry.file} says otherwise for its own scope." if action[0] == OVERRIDE.name else SETTLED
            decision = Decision(actor, action[0], action[1], why)
            review = reviews.decide(review_id=review.id, decision=decision)
    except Refusal as refusal:
        entry.note = f"It could not be settled as you chose, and waits for review. {refusal.in_words}"
    if following := review.details.get("led_to"):
        entry.outcome, entry.note = "held", "This waits for a person to review it, and has no effect until then."
        _settle(actor, entry, Review.objects.get(pk=following))
    elif review.status == Review.Status.APPROVED:
        entry.outcome, entry.note = "updated" if pending.is_change(review) else "created", SETTLED
        if review.action in (REPLACE.name, REPLACE_SENTENCE.name):
            entry.note = f"It replaced {'what clashed in ' * (review.action != REPLACE.name)}{_rivals_of(entry)}."
        elif review.action == OVERRIDE.name:
            entry.note = f"It is an exception to {_rivals_of(entry)}."


def _rivals_of(entry: Entry) -> str:
    return " and ".join(f"“{shorten(masked(finding['other']['content']), 100)}”" for finding in entry.conflicts)


def _action(entry: Entry, review: Review) -> tuple[str, str] | None:
    """The action, and the token of what it is taken on."""
    if review.kind == pending.QUARANTINE:
        return (RELEASE.name, reviews.close_if_moot_and_show(review).token) if entry.release and entry.flags else None
    if not (entry.resolution and review.kind in (pending.HELD_RULE, pending.HELD_EDIT)):
        return None
    display = reviews.close_if_moot_and_show(review)
    previewed = {finding["other"]["content"] for finding in entry.conflicts}
    in_the_way = {rule["content"] for rule in display.entries["conflicts"]}
    if not in_the_way <= previewed:
        entry.note = "It also conflicts with a rule that the preview did not show, so it waits for review."
        return None
    case = display.context["case"]
    if entry.resolution == REPLACE.name and not all(has_guards_of(case.proposed, rule) for rule in case.rivals):
        entry.note = "The rule that it would replace has a guard, which would go with it. So it waits for review."
        return None
    if entry.resolution == OVERRIDE.name and case.guards_lifted:
        entry.note = "The general rule has a guard, which an exception would lift. So it waits for review."
        return None
    if entry.resolution == REPLACE.name and (trims := case.remainders.values()):
        if any(trimmed.also_cut for trimmed in trims):
            entry.note = "More of the other rule conflicts than the preview showed, so it waits for review."
            return None
        return REPLACE_SENTENCE.name, display.token  # The preview showed no more of the other rule than that.
    return entry.resolution if in_the_way else APPROVE.name, display.token
