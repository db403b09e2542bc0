"""What would stop each entry of an import: the checks that its write will meet, run ahead with nothing stored."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any
from uuid import UUID

from governance.actors import Actor
from governance.secret_detection import masked
from memory.cells import screening
from memory.domain import scopes
from memory.domain.state import CellState
from memory.instructions import plans
from memory.instructions.entries import Entry
from memory.instructions.plans import Plan
from memory.models import Cell
from memory.rules import holds

CAUSES = {holds.SHARED_TAG: "They share a tag.", holds.UNJUDGED: "The judge cannot compare them."}
AROUND_A_FLAG = 200


def preview(
    actor: Actor, files: Mapping[str, str], project: str, *, whole: bool, start: int = 0, seconds: float = math.inf
) -> dict[str, Any]:
    """Plan an import, and check its entries from `start` on for so long, without recording it."""
    planned, deadline = plans.plan(actor, files, project, whole=whole), time.monotonic() + seconds
    total = len(planned.entries)
    stopped = next(
        (done for done in check(actor, planned, start) if done < total and time.monotonic() > deadline), None
    )
    unfinished = [f"Only {stopped:,} of {total:,} entries were checked. Ask again with `start`."] if stopped else []
    return planned.present() | {"next": stopped, "notes": planned.notes + unfinished}


def check(actor: Actor, planned: Plan, start: int = 0) -> Iterator[int]:
    """Fill in each entry's findings and flags, in the order of writing, and yield how many are done."""
    leaving = planned.leaving
    written: dict[Cell, Entry] = {}  # The rules that will be in force by then.
    for done, (_, entry) in enumerate(planned.in_writing_order(), 1):
        if entry.ticked and entry.status != "removed":
            if done > start:
                _check_entry(actor, planned, entry, leaving, written)
            if entry.mandatory:
                written[unsaved(entry, planned.project)] = entry
        if done > start:
            yield done


def _check_entry(actor: Actor, planned: Plan, entry: Entry, leaving: list[str], written: dict[Cell, Entry]) -> None:
    state = entry.state(planned.project)
    entry.flags = list(_flags(state, actor))
    if entry.mandatory:
        own = holds.exceptions_below(UUID(entry.cell_id)) if entry.cell_id and entry.replaces else ()
        found = holds.check_rule(state, None, actor, but=[*leaving, *own], beside=list(written))
        entry.findings = list(_findings(state, found, written))
        if found.judge_problem and (note := f"The judge cannot run. {found.judge_problem}") not in planned.notes:
            planned.notes.append(note)


def unsaved(entry: Entry, project: str) -> Cell:
    fields = {name: value for name, value in entry.fields(project).items() if name != "collection"}
    return Cell(**fields, content_hash=CellState.hash_of(entry.content), visibility="shared", sequence=0)


def _flags(state: CellState, actor: Actor) -> Iterator[dict[str, Any]]:
    texts = screening.texts_of(state, actor, "")
    for name, flags in screening.flags_in(texts).items():
        for flag in flags:
            (start, end), text = flag.span, masked(texts[name])
            around = [text[max(start - AROUND_A_FLAG, 0) : start], text[start:end], text[end : end + AROUND_A_FLAG]]
            yield {"field": name, "kind": flag.kind, "reason": flag.reason, "excerpt": around}


def _findings(state: CellState, found: holds.Check, written: Mapping[Cell, Entry]) -> Iterator[dict[str, Any]]:
    for finding in [*found.blocking, *(other for other in found.findings if other.says_the_same and not other.cause)]:
        rule, judgement = finding.rule, None if finding.cause in CAUSES else finding.judgement
        quotes = [masked(state.content), masked(rule.content)]
        if judgement and judgement.clash:
            quotes = [statement.quoted_from(text) for statement, text in zip(judgement.clash, quotes, strict=True)]
        yield {
            "verdict": judgement.verdict if judgement else finding.cause,
            "reason": judgement.reasons[0] if judgement else CAUSES[finding.cause],
            "other": plans.describe_entry(written.get(rule, rule)),
            "sentences": quotes,
            "replaceable": finding.cause == holds.CONFLICT and scopes.covers(state, rule),
            "overridable": finding.cause == holds.CONFLICT and scopes.is_narrower(state, rule),
        }
