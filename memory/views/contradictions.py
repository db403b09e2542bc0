from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from governance import schedules
from governance.actors import Actor
from governance.forms import Filters
from governance.text import nfc
from governance.views.base import dashboard
from memory.contradictions import checks
from memory.contradictions.reviews import pairs_when_found
from memory.inference.loading import model_problems
from memory.models import Contradiction
from openmemo.rules.tags import fold

PER_PAGE = 30
STATES = {
    "open": Q(review__status="open"),
    "automatic": Q(review=None),
    "closed": Q(review__isnull=False) & ~Q(review__status="open"),
}


class ContradictionFilters(Filters):
    agent = forms.CharField(
        label="Agent or person", widget=forms.SearchInput({"placeholder": "Agent", "data-key": "/"})
    )
    scene = forms.CharField(widget=forms.TextInput({"placeholder": "Scene"}))
    state = forms.ChoiceField(
        choices=[("", "Any state"), ("open", "Waiting"), ("automatic", "Settled by confidence"), ("closed", "Closed")]
    )
    before = forms.DateTimeField()

    def conditions(self) -> list[Q]:
        chosen = self.chosen
        either = {"owner__handle": fold(chosen.get("agent", "")), "scene__name": nfc(chosen.get("scene", ""))}
        return [
            *(Q((f"older__{name}", value)) | Q((f"newer__{name}", value)) for name, value in either.items() if value),
            STATES.get(chosen.get("state", ""), Q()),
            Q(created_at__lte=chosen["before"]) if "before" in chosen else Q(),
        ]


@dashboard
def contradictions(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        messages.success(request, f"The worker will audit {checks.request_audit(actor=actor):,} rules.")
        return redirect("contradictions")
    filters = ContradictionFilters(request.GET)
    matching = Contradiction.objects.select_related("review__closed_by", "superseded").filter(*filters.conditions())
    found = list(matching[: PER_PAGE + 1])
    context = {
        "older": found.pop().created_at.isoformat() if len(found) > PER_PAGE else None,
        "filters": filters,
        "rows": list(zip(found, pairs_when_found(found), strict=True)),
        "backlog": checks.backlog(),
        "worker_is_up": schedules.worker_is_up,
        "judge_is_missing": lambda: any("judge" in role for role in model_problems()),
    }
    return render(request, "memory/contradictions.html", context)
