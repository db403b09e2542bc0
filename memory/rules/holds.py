"""The conflict check that every rule passes on its way into force."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from governance import constitution, lanes
from governance.access import readable
from governance.actors import Actor
from governance.locks import advisory_lock
from governance.models.history import digest_of
from governance.text import normalised
from memory.domain import scopes
from memory.domain.state import CellState
from memory.inference.errors import ModelPending, ModelUnavailable
from memory.judge import Judgement
from memory.models import AcceptedPair, Cell
from memory.models.cells import CellQuerySet
from memory.rules import owners
from memory.rules.delivery import compatible_with_tags
from memory.rules.rivals import judge_against
from memory.storage import rulebook
from memory.storage.integrity import fallback_versions, withhold_altered
from memory.storage.reads import visible_cells

T = TypeVar("T")
TRIES = 3
SECONDS_OF_JUDGING = 20  # In one request.
UNJUDGED_LISTED = 20
NEAREST_LISTED = 3

CONFLICT, SHARED_TAG, UNJUDGED, OVERRIDDEN = "conflict", "shared_tag", "unjudged", "overridden"


@dataclass(frozen=True)
class Finding:
    """A rule in force beside the new one. `cause` says why it holds the new one, if it does."""

    rule: Cell
    judgement: Judgement | None = None
    cause: str = ""

    @property
    def says_the_same(self) -> bool:
        return self.judgement is not None and self.judgement.verdict == "duplicate"


@dataclass(frozen=True)
class Check:
    revision: UUID
    findings: list[Finding] = field(default_factory=list)
    judge_problem: str = ""
    contended: bool = False
    deferred: bool = False  # The judge was not ready, or had no time, so the worker asks it later.

    @property
    def blocking(self) -> list[Finding]:
        holding = (finding for finding in self.findings if finding.cause)
        return sorted(holding, key=lambda finding: finding.cause != CONFLICT)

    @property
    def rivals(self) -> list[Finding]:
        """Those that it cannot stand beside. A rule that is merely nearby counts only when it is the only one."""
        clashing = [finding for finding in self.blocking if finding.cause in (CONFLICT, OVERRIDDEN)]
        return clashing or (self.blocking if len(self.blocking) == 1 else [])

    @property
    def nearest(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.cause][:NEAREST_LISTED]

    @property
    def holds(self) -> bool:
        return self.contended or self.deferred or bool(self.blocking)


def needs_check(old: CellState, new: CellState) -> bool:
    def substance(state: CellState) -> object:
        return state.content, state.topic, state.tags, state.paths, state.visibility, state.overrides

    # A later expiry counts, since the old one may pass while this change is on its way.
    extended = old.expires_at is not None and (new.expires_at is None or new.expires_at > old.expires_at)
    return new.in_force and (not old.in_force or extended or substance(old) != substance(new))


def check_and_commit(state: CellState, cell_id: UUID | None, commit: Callable[[Check], T]) -> T:
    """Judge outside any transaction, then commit under the lock, provided the rule book has not moved."""
    lanes.move_to(lanes.JUDGING)  # Before any lock, which those who are there already may want.
    for attempt in range(1, TRIES + 1):
        # Writers that have lost once queue up, or a burst of harmless rules would hold each other.
        with advisory_lock("rule check", wait=attempt > 1):
            check = check_rule(state, cell_id)
            with transaction.atomic():
                moved = rulebook.lock() != check.revision
                if not moved or attempt == TRIES:
                    return commit(replace(check, contended=moved))
    raise AssertionError("The last try always commits.")


def check_rule(
    state: CellState,
    cell_id: UUID | None,
    reader: Actor | None = None,
    but: Collection[UUID | str] = (),
    beside: Sequence[Cell] = (),
) -> Check:
    """Judge a rule against those in force that it overlaps, less `but`, and against the unsaved rules `beside`.

    With a `reader`, the check is only advice for them, and looks at no rule that they cannot see.
    """
    revision = rulebook.revision()  # First: a change after this point must show as a moved revision.
    if state.lapsed:
        return Check(revision)
    rules = (visible_cells(reader) if reader else Cell.objects).in_force()
    # Its own exceptions contradict it, and a person has said where.
    excluded = [*but, cell_id, *exceptions_below(cell_id)] if cell_id else but
    overlapping = rules.filter(compatible_with_tags(state.tags)).exclude(pk__in=excluded).with_related()
    # An altered rule counts by the version that agents are getting.
    standing_in = [
        good.as_cell() for good in fallback_versions(readable(reader) if reader else Q()) if good.cell_id != cell_id
    ]
    unsaved = [rule for rule in (*standing_in, *beside) if scopes.overlap(state, rule)]
    findings, problem = _findings(state, overlapping, unsaved)
    # Only a person grants an exception, whatever the judge finds.
    by_rule = {finding.rule: finding for finding in findings}
    for general in rules.filter(pk__in=state.overrides).exclude(pk__in=but).with_related():
        if (finding := by_rule.get(general, Finding(general))).cause != CONFLICT:
            by_rule[general] = replace(finding, cause=OVERRIDDEN)
    return Check(revision, list(by_rule.values()), str(problem or ""), deferred=isinstance(problem, ModelPending))


def exceptions_below(rule_id: UUID) -> set[UUID]:
    """A rule's exceptions, theirs, and so on."""
    found, latest = set[UUID](), {rule_id}
    while latest := set(Cell.objects.exceptions_to(latest).values_list("pk", flat=True)) - found:
        found |= latest
    return found


def _findings(
    state: CellState, overlapping: CellQuerySet, unsaved: list[Cell]
) -> tuple[list[Finding], Exception | None]:
    """And why the judge cannot run, if it cannot."""
    try:
        judged = judge_against(state, overlapping.filter(withheld=False), unsaved)
    except ModelPending as error:
        return [], error
    except ModelUnavailable as error:
        unjudged = [*withhold_altered(overlapping), *unsaved]
        return _add_holds(state, unjudged, UNJUDGED, []), error
    accepted = accepted_beside(state.content, [rule for rule, found in judged.judgements.items() if found.is_conflict])
    accepted -= _not_asked(state.content, list(accepted))
    findings = [
        Finding(rule, judgement, CONFLICT if judgement.is_conflict and rule not in accepted else "")
        for rule, judgement in judged.judgements.items()
    ]
    if unreadable := set(judged.unreadable):
        others = withhold_altered(overlapping.filter(pk__in=unreadable))
        others += [rule for rule in unsaved if rule.id in unreadable]
        findings = _add_holds(state, others, UNJUDGED, findings)
    if constitution.current().conflicts.hold == "overlap":
        others = [*withhold_altered(overlapping.filter(tags__overlap=list(state.tags))), *unsaved]
        findings = _add_holds(state, [rule for rule in others if {*rule.tags} & {*state.tags}], SHARED_TAG, findings)
    return findings, None


def _add_holds(state: CellState, rules: list[Cell], cause: str, findings: list[Finding]) -> list[Finding]:
    """Add `rules` as causes for a hold. One is enough, so only those most alike in scope are listed."""
    triggers = scopes.triggers_of(state)
    candidates = sorted(rules, key=lambda rule: (-len(scopes.triggers_of(rule) & triggers), -rule.sequence))
    accepted = accepted_beside(state.content, candidates)
    by_rule = {finding.rule: finding for finding in findings}
    for rule in [rule for rule in candidates if rule not in accepted][:UNJUDGED_LISTED]:
        finding = by_rule.get(rule, Finding(rule))
        by_rule[rule] = replace(finding, cause=finding.cause or cause)
    return list(by_rule.values())


def _not_asked(content: str, rules: list[Cell]) -> set[Cell]:
    """Those that have owners, where it was another rule of the same words that somebody kept beside this text."""
    owned = [rule for rule, found in zip(rules, owners.owners_of(rules), strict=True) if found]

    def was_in_review(rule: Cell) -> bool:
        review = AcceptedPair.objects.select_related("review").get(digest=pair_digest(content, rule.content)).review
        beside = (UUID(row[0]) for row in review.details.get("beside", []))
        return rule.id in {review.subject_id, *review.rule_ids, *beside}

    return {rule for rule in owned if not was_in_review(rule)}


def pair_digest(a: str, b: str) -> str:
    return digest_of(sorted([normalised(a), normalised(b)]))


def accepted_beside(content: str, rules: Iterable[Cell]) -> set[Cell]:
    digests = {rule: pair_digest(content, rule.content) for rule in rules}
    accepted = set(AcceptedPair.objects.filter(digest__in=digests.values()).values_list("digest", flat=True))
    return {rule for rule, digest in digests.items() if digest in accepted}
