"""The server's part of `check-rules`: conflicts, duplicates, and where the files are behind. It changes no rule."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from textwrap import shorten
from typing import Any
from uuid import uuid5

from django.conf import settings
from django.utils import timezone

from governance import access, constitution, ownership
from governance.actors import Actor
from governance.models.history import digest_of
from governance.secret_detection import masked
from governance.text import normalised
from memory.domain import scopes
from memory.instructions import drift, plans, syncs
from memory.instructions.entries import Entry
from memory.instructions.files import Reader
from memory.instructions.preview import unsaved
from memory.judge.language import HOW_TO_READ_MORE
from memory.models import Cell, CleanEntries
from memory.rules import holds
from memory.rules.delivery import compatible_with_tags
from memory.storage.reads import visible_cells
from openmemo.rule_files import convention_of

KEPT_FOR = timedelta(days=7)
Finding = dict[str, Any]


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    patch: str = ""
    next: int | None = None  # The entry at which to go on, if time ran out.


def check_files(
    actor: Actor,
    *,
    files: Mapping[str, str],
    project: str,
    whole: bool,
    base: Mapping[str, str] | None = None,
    start: int = 0,
) -> Checked:
    """Check the entries from `start` on, for a limited time. With `base`, only those that it lacks."""
    # A key for one project needs no checkout that names it.
    project = actor.projects[0] if actor.is_sync or (len(actor.projects) == 1 and not project.strip()) else project
    project = ownership.project_name(project) if project.strip() else ""
    access.require_projects(actor, [f"project:{project}"] if project else [])
    files = plans.with_clean_paths(files)
    planned = plans.plan(actor, files, project, whole=whole and bool(project), suggest=False)
    behind = drift.behind(actor, project, files)
    checked = Checked(patch=drift.patch_for(behind, files))
    if not project:
        checked.notes.append(
            "The project is unknown, so these were checked as rules for every project. Give --project."
        )
    outdated = {item.entry.place for item in behind}
    rules = [entry for entry in planned.entries if entry.mandatory and entry.status not in ("removed", "invalid")]
    places = {entry.place for entry in rules}
    brought = _not_in(base, [*rules, *(item.entry for item in behind if item.entry.place not in places)], project)
    new = brought - outdated
    if not start:
        checked.findings += [finding for finding in _repeats(rules) if "{file}:{line}".format(**finding) in new]
        checked.findings += [_at(item.entry, "behind", item.message) for item in behind if item.entry.place in brought]
        checked.notes += syncs.foresee(actor, planned) if whole else []
    if earlier := sorted(outdated - brought):
        checked.notes.append(f"Apart from this change, the files are behind OpenMemo at {', '.join(earlier)}.")
    _judge(actor, planned, [entry for entry in rules if entry.place not in outdated], new, start, checked)
    return checked


def _not_in(base: Mapping[str, str] | None, rules: list[Entry], project: str) -> set[str]:
    """The places of the entries that a change brings."""
    earlier = Counter(entry.digest for entry in Reader(base or {}, project).entries())
    new = set()
    for entry in rules:
        earlier[entry.digest] -= 1
        new |= {entry.place} if earlier[entry.digest] < 0 else set()
    return new


def _repeats(rules: list[Entry]) -> Iterator[Finding]:
    """The very same words. A team may keep a copy for each tool, so those do not count."""
    first: dict[object, Entry] = {}
    for entry in rules:
        twin = first.setdefault((_tool_of(entry.file), normalised(entry.content), entry.heading, *entry.paths), entry)
        other = entry.findings[0]["other"] if entry.status == "duplicate" else None
        if twin is not entry:
            yield _at(entry, "duplicate", f"This repeats {twin.place}.", twin.file, twin.line)
        elif other and "id" in other:
            yield _at(entry, "duplicate", f"This repeats the rule {other['id']}, which is in force.")
        elif other and _tool_of(other["file"]) == _tool_of(entry.file):
            yield _at(entry, "duplicate", "This repeats {file}:{line}.".format(**other), other["file"], other["line"])


def _tool_of(file: str) -> str:
    return convention_of(file)[1].tool


def _judge(actor: Actor, planned: plans.Plan, rules: list[Entry], new: set[str], start: int, checked: Checked) -> None:
    """Each entry meets all that have passed before, so two that have both passed need never meet again."""
    project, deadline = planned.project, time.monotonic() + holds.SECONDS_OF_JUDGING
    in_force = visible_cells(actor).in_force().filter(compatible_with_tags([f"project:{project}"] if project else []))
    versions = {str(id): number for id, number in in_force.values_list("id", "version")}
    leaving = sorted(planned.leaving)
    basis = digest_of([sorted(versions.items()), settings.MODELS, constitution.current().number, leaving])
    memo = uuid5(actor.key.pk if actor.key else actor.principal.pk, f"{actor.principal.pk} {project}")
    passed = set(CleanEntries.objects.filter(pk=memo, basis=basis).values_list("digests", flat=True).first() or ())
    # What is in force as the file has it was judged on its way in.
    proposed = {
        entry.digest: entry
        for entry in reversed(rules)
        if entry.status != "duplicate" and (entry.status == "changed" or entry.cell_id not in versions)
    }
    cells = {unsaved(entry, project): entry for entry in reversed(proposed.values())}
    passed &= proposed.keys()
    places = {id(entry): place for place, entry in enumerate(rules)}
    due = sorted(
        (e for e in proposed.values() if e.place in new and e.digest not in passed), key=lambda e: places[id(e)]
    )
    later = {entry.digest for entry in due}
    for entry in due:
        later.remove(entry.digest)
        if places[id(entry)] < start:
            continue
        if time.monotonic() > deadline and places[id(entry)] > start:
            checked.next = places[id(entry)]
            break
        beside = {cell: other for cell, other in cells.items() if other is not entry and other.digest not in later}
        found, was_judged = _findings_of(actor, entry, project, leaving, beside, checked)
        checked.findings += found
        passed |= {entry.digest} if was_judged and not found else set()
    CleanEntries.objects.filter(checked_at__lt=timezone.now() - KEPT_FOR).delete()
    CleanEntries.objects.update_or_create(pk=memo, defaults={"basis": basis, "digests": sorted(passed)})


def _findings_of(
    actor: Actor, entry: Entry, project: str, leaving: list[str], beside: Mapping[Cell, Entry], checked: Checked
) -> tuple[list[Finding], bool]:
    """And whether the judge could read it."""
    state, granted = entry.state(project), list[Any]()
    if entry.status == "changed" and (old := Cell.objects.filter(pk=entry.cell_id or "").first()):
        granted = [*old.state.overrides, *holds.exceptions_below(old.id)]
    check = holds.check_rule(state, None, actor, but=[*leaving, *granted], beside=list(beside))
    found = []
    for finding in check.findings:
        rule, other = finding.rule, beside.get(finding.rule)
        file, line = (other.file, other.line) if other else ("", 0)
        where = other.place if other else f"the rule {rule.id}, which is in force"
        if finding.cause == holds.CONFLICT and finding.judgement:
            texts, clash = [masked(state.content), masked(rule.content)], finding.judgement.clash
            ours, theirs = (said.quoted_from(text) for said, text in zip(clash, texts, strict=True)) if clash else texts
            hint = " A reviewer can make it an exception." if scopes.is_narrower(state, rule) else ""
            found.append(
                _at(entry, "conflict", f"{_quoted(ours)} contradicts {where}: {_quoted(theirs)}{hint}", file, line)
            )
        elif finding.says_the_same and scopes.covers(rule, state) and not _is_copy_for_a_tool(entry, rule, project):
            found.append(
                _at(entry, "duplicate", f"This says the same as {where}: {_quoted(masked(rule.content))}", file, line)
            )
    is_unjudged = check.deferred or any(finding.cause == holds.UNJUDGED for finding in check.findings)
    note = "Some rules were not compared. " + (
        check.judge_problem or f"The judge reads only English. {HOW_TO_READ_MORE}"
    )
    checked.notes += [note] if is_unjudged and note not in checked.notes else []
    return found, not is_unjudged


def _is_copy_for_a_tool(entry: Entry, rule: Cell, project: str) -> bool:
    return bool(rule.layout and rule.layout.project == project and _tool_of(rule.layout.file) != _tool_of(entry.file))


def _quoted(text: str) -> str:
    return f"“{shorten(text, 200, placeholder='…')}”"


def _at(entry: Entry, kind: str, message: str, other_file: str = "", other_line: int = 0) -> Finding:
    place = {"file": entry.file, "line": entry.line}
    return {"kind": kind, **place, "message": message, "other_file": other_file, "other_line": other_line}
