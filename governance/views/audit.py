from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from governance.actors import Actor
from governance.forms import Filters
from governance.models import AuditEvent
from governance.views.base import dashboard
from openmemo.rules.tags import fold

PER_PAGE = 50


class AuditFilters(Filters):
    who = forms.CharField(widget=forms.SearchInput({"placeholder": "Person or agent", "data-key": "/"}))
    about = forms.ChoiceField(
        choices=[("", "Everything")]
        + [(name, name.capitalize()) for name in ("cell", "review", "key", "agent", "person", "constitution")]
    )
    refused = forms.BooleanField(label="Refusals only")
    before = forms.DateTimeField()


@dashboard
def audit_log(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = AuditFilters(request.GET)
    chosen = filters.chosen
    events = AuditEvent.objects.select_related("actor", "key", "payload")
    if "who" in chosen:
        events = events.filter(actor__handle=fold(chosen["who"]))
    if "about" in chosen:
        events = events.filter(action__startswith=f"{chosen['about']}.")
    if "refused" in chosen:
        events = events.exclude(refusal="")
    if "before" in chosen:
        events = events.filter(created_at__lte=chosen["before"])
    found = list(events[: PER_PAGE + 1])
    older = found.pop().created_at.isoformat() if len(found) > PER_PAGE else None
    return render(request, "governance/audit.html", {"filters": filters, "events": found, "older": older})
