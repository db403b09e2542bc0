"""One agent: what binds it, what it was given, what it wrote, and what it was refused."""

from datetime import datetime, timedelta
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from governance import audit_filters, keys
from governance.actors import Actor
from governance.forms import EndOfMinute, Filters
from governance.models import Agent, AuditEvent, Review
from governance.views.base import dashboard
from memory import traces

LISTED = 8


class When(Filters):
    at = EndOfMinute(label="At (UTC)")

    def clean_at(self) -> datetime | None:
        if (at := self.cleaned_data["at"]) and at.replace(second=0, microsecond=0) > timezone.now():
            raise forms.ValidationError("That time has not come yet.")
        return at and min(at, timezone.now())


@dashboard
def agent(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    shown, when = get_object_or_404(Agent.objects.select_related("responsible"), pk=id), When(request.GET)
    reader, at = keys.seen_as(actor, shown.name), when.chosen.get("at")
    sessions = traces.sessions_of(reader, at or timezone.now() + timedelta(minutes=1))  # Clocks differ a little.
    selected = [session for session in sessions if str(session.id) == request.GET.get("receipt")]
    receipt = next(iter(selected or sessions), None)
    events = AuditEvent.objects.filter(actor=shown).select_related("payload")
    rejected = Review.objects.filter(actor=shown, status="rejected").select_related("payload", "note")
    context = {
        "agent": shown,
        "filters": when,
        "at": at,
        "sessions": sessions,
        "holding": receipt and traces.delivered_rules(reader, receipt),
        "keys": shown.keys.select_related("usage").order_by("-created_at")[:LISTED],
        "writes": events.filter(audit_filters.EVENT_FILTERS["writes"], subject_id__isnull=False)[:LISTED],
        "refusals": events.exclude(refusal="")[:LISTED],
        "rejected": rejected.order_by("-closed_at")[:LISTED],
        "waiting": Review.objects.open().filter(actor=shown).count(),
    }
    return render(request, "memory/agent.html", context)
