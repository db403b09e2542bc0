import json
from datetime import UTC, datetime, time

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from governance import audit, audit_filters
from governance.actors import Actor
from governance.forms import Filters
from governance.models import AuditEvent, Principal
from governance.secret_detection import masked
from governance.spreadsheets import csv_response
from governance.views.base import dashboard
from openmemo.rules.tags import fold

PER_PAGE = 50
RELATED = ("actor", "key", "payload")
COLUMNS = ("time", "actor", "actor_kind", "key", "session", "action", "refusal", "subject", "text", "reason", "details")
SUBJECTS = ("cell", "review", "guard", "belief", "key", "agent", "group", "person", "webhook", "constitution")


class AuditFilters(Filters):
    who = forms.CharField(widget=forms.SearchInput({"placeholder": "Person or agent", "data-key": "/"}))
    about = forms.ChoiceField(
        choices=[("", "Everything"), *((name, name.capitalize()) for name in (*audit_filters.EVENT_FILTERS, *SUBJECTS))]
    )
    since = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", widget=forms.DateInput({"type": "date"}))
    refused = forms.BooleanField(label="Refusals only")
    before = forms.DateTimeField()

    def conditions(self) -> Q:
        chosen, found = self.chosen, Q()
        if "who" in chosen:
            found &= Q(actor__in=list(Principal.objects.filter(handle=fold(chosen["who"]))))
        if about := chosen.get("about"):
            found &= audit_filters.EVENT_FILTERS.get(about) or Q(action__startswith=f"{about}.") & (
                audit_filters.NOT_CELLS if about != "cell" else Q()
            )
        if "since" in chosen:
            found &= Q(created_at__gte=datetime.combine(chosen["since"], time.min, UTC))
        if "until" in chosen:
            found &= Q(created_at__lte=datetime.combine(chosen["until"], time.max, UTC))
        return found & ~Q(refusal="") if "refused" in chosen else found


def _row_of(event: AuditEvent) -> list[object]:
    texts = (masked(event.payload.content)[:1000], event.payload.reason) if event.payload else ("", "")
    who = (event.actor.name, event.actor.kind, event.key and event.key.prefix, event.session_id)
    details = json.dumps(event.details, ensure_ascii=False)
    return [event.created_at.isoformat(), *who, event.action, event.refusal, event.subject_id, *texts, details]


@dashboard
def audit_log(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    filters = AuditFilters(request.GET)
    events = AuditEvent.objects.filter(filters.conditions())
    if "csv" in request.GET and filters.is_valid():
        audit.record(actor, "audit.export")
        return csv_response("audit.csv", COLUMNS, map(_row_of, events.select_related(*RELATED).iterator(1000)))
    if "before" in filters.chosen:
        events = events.filter(created_at__lte=filters.chosen["before"])
    found = list(events.select_related(*RELATED)[: PER_PAGE + 1])
    older = found.pop().created_at.isoformat() if len(found) > PER_PAGE else None
    return render(request, "governance/audit.html", {"filters": filters, "events": found, "older": older})
