"""What a person is shown of a review of a cell, in the dashboard and in the API alike."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from governance.decisions import ReviewDisplay
from governance.diffs import marked
from governance.secret_detection import masked
from memory.cells.diffs import compare_states
from memory.cells.pending import HELD_EDIT, HELD_RULE
from memory.domain import scopes
from memory.domain.state import Status
from memory.judge.language import HOW_TO_READ_MORE
from memory.judge.statements import statements
from memory.models import Cell
from memory.presenters import present_cell, present_finding, present_state
from memory.reviews.case import Case
from memory.rules import holds
from memory.rules.holds import Finding
from memory.rules.reach import impact
from memory.storage.reads import all_versions
from openmemo.rules.overrides import describe_place


def show(case: Case) -> ReviewDisplay:
    deleting = case.proposed.status == Status.DELETED
    return ReviewDisplay(
        review=case.review,
        sentence=" ".join(filter(None, [_describe_request(case), _describe_hold(case)])),
        template="memory/review.html",
        context={
            "case": case,
            "pairs": [_side_by_side(case, finding) for finding in case.blocking],
            "comparison": compare_states(case.cell.state, case.proposed) if case.is_change else None,
            "reach": scopes.describe(case.proposed if case.proposed.mandatory else case.cell),
            "deleting": deleting,
            "place": describe_place(Cell(tags=case.proposed.tags, paths=case.proposed.paths)),
            "impact": partial(
                impact, case.proposed, case.cell.state, case.rivals if not case.uncovered else [], case.overridden
            ),
        },
        entries={
            "cell": present_cell(case.cell),
            "proposed": present_state(case.proposed),
            "conflicts": [present_finding(finding) for finding in case.blocking],
            "nearest": [present_finding(finding) for finding in case.nearest],
        },
        actions=case.actions,
        versions=versions_of([case.cell, *(finding.rule for finding in case.blocking)]),
        also_shown=versions_of([finding.rule for finding in case.nearest]),
        authors=case.authors,
        **case.owners,
        editable_text=None if deleting else case.proposed.content,
    )


def versions_of(cells: list[Cell]) -> dict[str, int]:
    return {str(cell.id): cell.version for cell in cells}


def _side_by_side(case: Case, finding: Finding) -> dict[str, Any]:
    judgement = finding.judgement if finding.cause == holds.CONFLICT else None
    existing, clash = masked(finding.rule.content), judgement and judgement.clash
    can_act = case.overridden or not case.uncovered
    marks = judgement.marks_b if judgement else []
    # Of a rule that says more, only the sentence that clashes.
    start, end = clash[1].span if clash and len(statements(existing)) > 1 else (0, len(existing))
    return {
        "finding": finding,
        "proposed": marked(masked(case.proposed.content), judgement.marks_a if judgement else []),
        "lead": existing[slice(*clash[1].lead)] if clash and clash[1].lead and start else "",
        "existing": marked(existing[start:end], [(first - start, last - start) for first, last in marks]),
        "is_part": end - start < len(existing),
        "can_be_kept": case.review.is_open and finding.rule in case.rivals and case.rivals[1:] and can_act,
        "is_carried": case.review.is_open and finding.rule in case.carried,
        "was_kept": not case.review.is_open and str(finding.rule.id) in case.review.details.get("kept", ()),
        "remainder": case.remainders.get(finding.rule),
        "reasons": judgement.reasons[bool(clash) :] if judgement else [],  # The first quotes what the cards show.
    }


def _describe_request(case: Case) -> str:
    author = case.review.actor
    who = f"The agent {author}" if author.is_agent else str(author)
    noun = "rule" if case.cell.mandatory else "protected entry" if case.cell.protected else "entry"
    an_entry = f"an {noun}" if noun == "entry" else f"a {noun}"
    if not case.is_change:
        if case.proposed.mandatory:
            return f"{who} {'proposes' if author.is_agent else 'wrote'} a new rule."
        return f"{who} wants to share an entry."
    if case.proposed.status == Status.DELETED:
        return f"{who} asks to delete {an_entry}."
    if case.proposed.mandatory and not case.cell.mandatory:
        return f"{who} asks to make {an_entry} a rule."
    return f"{who} asks to {'change' if case.cell.status == Status.ACTIVE else 'bring back'} {an_entry}."


def _describe_hold(case: Case) -> str:
    if not (case.check and case.review.is_open):
        return ""
    if case.check.deferred:
        return "It waits for the judge, whose models are being fetched."
    if case.check.judge_problem and case.blocking:
        return "It is held beside every rule that it overlaps, as the judge cannot run."
    if any(finding.cause == holds.OVERRIDDEN for finding in case.blocking) or (
        case.overridden and case.proposed.overrides
    ):
        return "It is to be an exception, which only a person can grant."
    if conflicts := sum(finding.cause == holds.CONFLICT for finding in case.blocking):
        return f"It contradicts {'a rule' if conflicts == 1 else f'{conflicts} rules'} in force."
    if any(finding.cause == holds.UNJUDGED for finding in case.blocking):
        return (
            "The judge reads only English, so it is held beside the rules that it could not be compared with. "
            + HOW_TO_READ_MORE
        )
    if case.blocking:
        return "It shares a tag with a rule in force, and the constitution holds every such rule."
    if case.review.details.get("contended"):
        return "Other rules kept changing while it was checked. The judge now finds no conflict."
    if case.review.details.get("unjudged"):
        return "The judge could not run at the time. It now finds no conflict."
    if case.review.details.get("clashed") and case.review.kind in (HELD_RULE, HELD_EDIT) and case.review.revision == 1:
        return "It seemed to contradict a rule when it was written. The judge now finds no conflict."
    return "As proposed, the judge finds no conflict with the rules in force."


def changes_since(seen: Mapping[str, int], now: ReviewDisplay) -> list[str]:
    sentences = []
    for cell in Cell.objects.filter(pk__in={*seen, *now.versions}).order_by("sequence"):
        if seen.get(str(cell.id)) != cell.version:
            last = all_versions().get(cell=cell, number=cell.version)
            sentences.append(f"{last.actor} {last.change} “{cell}” (now version {cell.version}).")
    return sentences
