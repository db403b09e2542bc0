"""The calls that met a guard, and the report for an auditor."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from governance import audit, charts, tags
from governance.actors import Actor
from governance.agents import principal_filter
from governance.forms import Filters
from governance.spreadsheets import csv_response
from governance.views.base import dashboard, open_to_members
from memory.guards import violations
from memory.guards.report import COLUMNS, Report
from memory.models import Cell, Violation
from memory.storage.reads import visible_cells
from openmemo.rules.tags import fold

PER_PAGE, MOST_BARS, MOST_PRINTED = 50, 8, 1000
USUAL_DAYS = 30


class Period(Filters):
    project = forms.CharField(widget=forms.TextInput({"placeholder": "Any project", "list": "projects"}))
    since = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", widget=forms.DateInput({"type": "date"}))

    def clean(self) -> None:
        today = timezone.now().date()
        for name in ("since", "until"):
            if (day := self.cleaned_data.get(name)) and not 2000 <= day.year <= today.year + 1:
                self.add_error(name, f"Must be between 2000 and {today.year + 1}.")
        if (self.cleaned_data.get("since") or date.min) > (self.cleaned_data.get("until") or today):
            self.add_error("since", "Must not be after the end of the period.")

    @property
    def days(self) -> tuple[date, date]:
        last = self.chosen.get("until", timezone.now().date())
        return self.chosen.get("since", last - timedelta(days=USUAL_DAYS - 1)), last

    @property
    def moments(self) -> tuple[datetime, datetime]:
        first, last = self.days
        return datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)


class ViolationFilters(Period):
    agent = forms.CharField(widget=forms.TextInput({"placeholder": "Any agent", "data-key": "/"}))
    outcome = forms.ChoiceField(
        choices=[("", "Any outcome"), *((value, label.capitalize()) for value, label in Violation.Outcome.choices)]
    )
    rule = forms.UUIDField(widget=forms.HiddenInput)
    field_order = ("agent", "project", "outcome")

    def conditions(self) -> Q:
        chosen = self.chosen | {"project": fold(self.chosen.get("project", ""))}
        exact = {name: chosen[name] for name in ("rule", "outcome", "project") if chosen.get(name)}
        return Q(principal_filter("actor", chosen.get("agent")), created_at__range=self.moments, **exact)


def _project_names(actor: Actor) -> list[str]:
    tagged = visible_cells(actor).in_force().values_list("tags", flat=True).distinct()
    return sorted({name for carried in tagged for name in tags.values(carried, "project")})


@open_to_members
def violation_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = ViolationFilters(request.GET)
    found = violations.visible_to(actor).filter(filters.conditions())
    newest = found.select_related("rule", "exception__closed_by").order_by("-created_at", "pk")
    page = Paginator(newest, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "filters": filters,
        "page": page,
        "rule": "rule" in filters.chosen and visible_cells(actor).filter(pk=filters.chosen["rule"]).first(),
        "projects": _project_names(actor),
        "any_guard": visible_cells(actor).in_force().filter(guards__isnull=False).exists,
    }
    return render(request, "memory/violations.html", context | _charts(found, filters))


def _charts(found: QuerySet[Violation], filters: ViolationFilters) -> dict[str, Any]:
    def narrowed(**more: object) -> str:
        return reverse("violations", query={n: str(v) for n, v in (filters.chosen | more).items()})

    def busiest(column: str) -> list[tuple[Any, int]]:
        return list(found.values_list(column).annotate(count=Count("pk")).order_by("-count", column)[:MOST_BARS])

    days = dict(found.values_list(TruncDate("created_at")).annotate(Count("pk")))
    by_rule = dict(busiest("rule"))
    calls = found.values_list("outcome").annotate(count=Count("call_id", distinct=True))
    rules = Cell.objects.in_bulk(by_rule)
    return {
        "chart": charts.by_day(days, *filters.days, lambda since, until: narrowed(since=since, until=until)),
        "outcomes": [(Violation.Outcome(name).label, count) for name, count in calls.order_by("-count")],
        "by_rule": charts.bars([(str(rules[id]), count, narrowed(rule=id)) for id, count in by_rule.items()]),
        "by_agent": charts.bars([(name, count, narrowed(agent=name)) for name, count in busiest("actor__name")]),
    }


@dashboard
def report(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    filters = Period(request.GET)
    made = Report(fold(filters.chosen.get("project", "")), *filters.moments)
    if "csv" in request.GET and filters.is_valid():
        audit.record(actor, "report.export", project=made.project, days=list(map(str, filters.days)))
        return csv_response("report-{}-to-{}.csv".format(*filters.days), COLUMNS, made.rows())
    count, calls = made.violations.count(), defaultdict(list)
    for row in made.violations[:MOST_PRINTED]:
        calls[row.call_id].append((row, made.wording_of(row)))
    context = {
        "filters": filters,
        "projects": _project_names(actor),
        "report": made,
        "calls": [(met[0][0], met) for met in calls.values()],
        "count": count,
        "stopped": made.violations.filter(outcome=Violation.Outcome.DENIED).values("call_id").distinct().count(),
        "more": max(count - MOST_PRINTED, 0),
        "agents": len({agent for term in made.terms for agent in term.receivers}),
        "rules": len({term.rule.id for term in made.terms}),
    }
    return render(request, "memory/report.html", context)
