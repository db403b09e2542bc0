from itertools import islice
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from beliefs import reads
from beliefs.explanations import explain
from beliefs.models import Belief, BeliefType, Status
from beliefs.search import matching_text
from beliefs.truth import STATES
from beliefs.views import charts
from beliefs.views.edits import EvidenceForm, back
from governance.actors import Actor
from governance.agents import principal_filter
from governance.errors import Refusal
from governance.forms import Filters, add_refusal, choices
from governance.models import Review
from governance.views.base import dashboard, form_status, posted

PER_PAGE, BY_MEANING = 50, 10
MEANINGS = dict(zip(STATES, ("supported", "attacked", "supported and attacked", "too little evidence"), strict=True))


class BeliefFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Search", "data-key": "/"}))
    state = forms.ChoiceField(
        label="Truth",
        choices={"": "Any truth state"} | {name: f"{name.capitalize()}: {text}" for name, text in MEANINGS.items()},
    )
    type = forms.ChoiceField(choices=choices(BeliefType.values, blank="Any type"))
    agent = forms.CharField(label="Agent or person", widget=forms.TextInput({"placeholder": "Agent"}))
    deleted = forms.BooleanField(label="Deleted or waiting")
    before = forms.IntegerField(min_value=0, max_value=2**62)

    def conditions(self, actor: Actor) -> list[Q]:
        chosen = self.chosen
        lookups = {"belief_type": chosen.get("type"), "sequence__lte": chosen.get("before")}
        return [
            Q(**{name: value for name, value in lookups.items() if value}),
            principal_filter("owner", chosen.get("agent")),
            ~Q(status=Status.ACTIVE) if chosen.get("deleted") else Q(status=Status.ACTIVE),
            matching_text(actor, chosen["q"], BY_MEANING)[0] if "q" in chosen else Q(),
        ]


@dashboard
def beliefs(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = BeliefFilters(request.GET)
    weighed = reads.weigh_each(actor, Belief.objects.filter(*filters.conditions(actor)))
    state = filters.chosen.get("state")
    found = list(islice((row for row in weighed if state in (None, row.standing.state)), PER_PAGE + 1))
    older = found.pop().belief.sequence if len(found) > PER_PAGE else None
    # The contested first: they are what a person can do something about.
    order = ("both", "true", "false", "neither")
    groups = [(name, MEANINGS[name], [row for row in found if row.standing.state == name]) for name in order]
    context = {
        "filters": filters,
        "groups": groups if found else [],
        "older": older,
        "any_stored": Belief.objects.exists,
    }
    return render(request, "beliefs/list.html", context)


@dashboard
def belief(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    shown, form, refusal = reads.get_belief(actor, id), EvidenceForm(posted(request)), None
    if form.is_valid():
        try:
            form.add(request, actor, shown)
            return back(request, shown)
        except Refusal as error:
            add_refusal(form, refusal := error)
    about = Q(subject_id=shown.id) | Q(details__rivals__contains=[str(shown.id)])
    context = {
        "belief": shown,
        "side": explain(actor, shown),
        "intact": reads.is_intact(shown),
        "chart": charts.chart(shown),
        "nodes": charts.graph(actor, shown),
        "versions": shown.versions.select_related("actor", "payload", "evidence__payload").order_by("-number")[:100],
        "waiting": Review.objects.open().filter(about),
        "form": form,
        "next": request.POST.get("next") or request.GET.get("next", ""),
    }
    return render(request, "beliefs/belief.html", context, status=form_status(request, refusal))
