"""For an auditor: the rules that were in force in a project, who approved and received them, and what was stopped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from governance import approvals, constitution
from governance.models import Review
from memory.domain import scopes
from memory.domain.state import Status
from memory.guards import exceptions
from memory.models import Cell, CellVersion, Receipt, RuleSet, Violation
from memory.rules.delivery import in_dimension
from memory.storage.reads import all_versions
from openmemo.guards.form import as_line
from openmemo.rules.tags import admits, within

HEADER = """record time until rule_id version rule guards approved_by proposed_by agent session count outcome detail
    reason project folder tool call_id"""
COLUMNS = HEADER.split()
SUBSTANCE = {"content", "tags", "paths", "guards", "priority", "visibility", "expires_at"}


@dataclass
class Delivered:
    count: int
    first: datetime
    last: datetime


@dataclass
class Term:
    """A rule for as long as it was in force with one wording, scope and set of guards."""

    version: CellVersion  # That began it.
    numbers: list[int]
    end: datetime | None = None
    receivers: dict[str, Delivered] = field(default_factory=dict)

    @cached_property
    def rule(self) -> Cell:
        return self.version.as_cell()

    @property
    def reach(self) -> str:
        return scopes.describe(self.rule)

    @property
    def approved_by(self) -> str:
        """Whoever put it in force: its reviewers, or its writer if it needed no review."""
        return _with_endorser(self.version.review, self.version.actor.name)

    @property
    def proposed_by(self) -> str:
        return self.version.review.actor.name if self.version.review else ""


@dataclass(frozen=True)
class Report:
    project: str  # Empty for all.
    since: datetime
    until: datetime

    @cached_property
    def terms(self) -> list[Term]:
        stated = [f"project:{self.project}"]
        once = CellVersion.objects.filter(mandatory=True, status=Status.ACTIVE, created_at__lte=self.until)
        once = once.filter(in_dimension(stated, "project")) if self.project else once
        versions = all_versions().filter(cell__in=once.values("cell")).select_related("review__actor")
        histories = groupby(versions.order_by("cell__sequence", "number"), lambda version: version.cell_id)
        terms = [
            term
            for _, history in histories
            for term in _terms_in(history)
            if term.version.created_at <= self.until and not (term.end and term.end < self.since)
            if not self.project or admits(within(term.rule.tags, "project"), stated)
        ]
        self._add_receivers({(term.version.cell_id, number): term for term in terms for number in term.numbers})
        return terms

    def _add_receivers(self, terms: dict[tuple[UUID, int], Term]) -> None:
        found = Receipt.objects.filter(created_at__range=(self.since, self.until), rules__isnull=False)
        found = found.filter(Q(projects__contains=[self.project]) | Q(projects=None)) if self.project else found
        groups = found.values_list("rules", "actor__name", "cut").order_by("actor__name")
        sets = RuleSet.objects.filter(pk__in=found.values("rules")).in_bulk()
        for key, agent, cut, count, first, last in groups.annotate(Count("pk"), Min("created_at"), Max("created_at")):
            for given in zip(sets[key].cell_ids, sets[key].versions, strict=True) if key in sets else ():
                if given in terms and given[0] not in cut:
                    seen = terms[given].receivers.get(agent, Delivered(0, first, last))
                    terms[given].receivers[agent] = Delivered(
                        seen.count + count, min(seen.first, first), max(seen.last, last)
                    )

    @property
    def violations(self) -> QuerySet[Violation]:
        found = Violation.objects.filter(created_at__range=(self.since, self.until)).order_by("created_at", "pk")
        if self.project:  # Also those of its own rules, by an agent that reached in from another project.
            found = found.filter(Q(project=self.project) | Q(rule__tags__contains=[f"project:{self.project}"]))
        return found.select_related("actor", "exception__closed_by")

    def wording_of(self, violation: Violation) -> str:
        """The rule's text at the time. After an outage, that may be of a version from before this period."""
        key = violation.rule_id, violation.rule_version
        if key not in self._wordings:
            self._wordings[key] = all_versions().get(cell=key[0], number=key[1]).payload.content
        return self._wordings[key]

    @cached_property
    def _wordings(self) -> dict[tuple[UUID, int], str]:
        return {(term.version.cell_id, number): term.rule.content for term in self.terms for number in term.numbers}

    @cached_property
    def requests(self) -> list[tuple[Review, str]]:
        """Each request for an exception, and what has become of it."""
        found = Review.objects.filter(kind=exceptions.KIND, created_at__range=(self.since, self.until))
        found = found.filter(details__projects__contains=[self.project]) if self.project else found
        found = found.select_related("actor", "payload", "closed_by").order_by("created_at")
        return [(review, exceptions.state_of(review)) for review in found]

    @property
    def gaps(self) -> list[str]:
        """Why it may show less than there was."""
        retention, now = constitution.current().retention, timezone.now()
        is_known = Cell.objects.filter(tags__contains=[f"project:{self.project}"]).exists() or self.violations.exists()
        unknown = [] if is_known or not self.project else ["No entry or call names this project. Check its spelling."]
        return unknown + [
            f"{name} are kept for {days} days, so those before {now - timedelta(days=days):%Y-%m-%d} may be missing."
            for name, days in (("Deliveries", retention.receipts), ("Violations", retention.violations))
            if days and self.since < now - timedelta(days=days)
        ]

    def rows(self) -> Iterator[list[object]]:
        for record in self._records():
            values = map(record.get, COLUMNS)
            yield [value.isoformat() if isinstance(value, datetime) else value for value in values]

    def _records(self) -> Iterator[dict[str, Any]]:
        yield {"record": "report", "time": self.since, "until": self.until, "detail": self.project or "all projects"}
        yield from ({"record": "note", "detail": gap} for gap in self.gaps)
        for term in self.terms:
            rule = {"rule_id": term.rule.id, "version": term.version.number, "rule": term.rule.content}
            people = {"approved_by": term.approved_by, "proposed_by": term.proposed_by}
            span = {"time": term.version.created_at, "until": term.end}
            guards = "\n".join(map(as_line, term.rule.guards or ()))
            yield {"record": "rule", "guards": guards, "detail": term.reach} | rule | people | span
            for agent, seen in term.receivers.items():
                span = {"time": seen.first, "until": seen.last}
                yield {"record": "delivery", "agent": agent, "count": seen.count} | rule | span
        for row in self.violations.iterator(1000):
            rule = {"rule_id": row.rule_id, "version": row.rule_version, "rule": self.wording_of(row)}
            call = {"agent": row.actor.name, "session": row.session_id, "outcome": row.outcome, "detail": row.detail}
            allowed = {"approved_by": _allowed_by(row.exception), "guards": as_line(row.guard)}
            where = {name: getattr(row, name) for name in ("project", "folder", "tool", "call_id")}
            yield {"record": "violation", "time": row.created_at} | where | rule | call | allowed
        for review, state in self.requests:
            call = {"proposed_by": review.actor.name, "session": review.session_id, "detail": review.payload.content}
            decided = {"outcome": state, "approved_by": _allowed_by(review)}
            asked = {"time": review.created_at, "rule_id": review.subject_id, "reason": review.payload.reason}
            yield {"record": "exception"} | review.payload.metadata | call | decided | asked


def _with_endorser(review: Review | None, decider: str) -> str:
    return " and ".join(dict.fromkeys([*(approvals.approvers(review) if review else ()), decider]))


def _allowed_by(request: Review | None) -> str:
    return _with_endorser(request, str(request.closed_by)) if request and request.status == "approved" else ""


def _terms_in(history: Iterable[CellVersion]) -> list[Term]:
    terms: list[Term] = []
    current: Term | None = None
    for version in history:
        binds = version.mandatory and version.status == Status.ACTIVE
        if current and binds and not version.as_cell().state.difference_from(current.rule.state).keys() & SUBSTANCE:
            current.numbers.append(version.number)
            continue
        if current:
            current.end = min(filter(None, [current.end, version.created_at]))
        current = Term(version, [version.number], version.expires_at) if binds else None
        terms += [current] if current else []
    return terms
