"""See what an agent would get for a query, and why."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from governance import end_users, keys
from governance.actors import Actor
from governance.constitution import MAX_BUDGET
from governance.diffs import marked
from governance.errors import Refusal
from governance.forms import EndOfMinute, Filters, TagList, add_refusal
from governance.models import Agent
from governance.secret_detection import masked
from governance.views.base import dashboard
from memory.api.serializers.inputs import MAX_RESULTS
from memory.context.budget import Loaded
from memory.context.budgeted_recall import recall
from memory.context.reconstruct import reconstruct
from memory.domain import short_forms
from memory.domain.search_terms import matches
from memory.rules.delivery import deliver
from memory.storage.embedding_backlog import progress

OPTIONS = ("scene", "prefer_scene", "tags", "as_of", "top_k", "budget", "rerank")


def _agent_choices() -> list[tuple[str, str]]:
    return [("", "Everything (as a person)"), *Agent.objects.values_list("name", "name")]


class RecallForm(Filters):
    agent = forms.ChoiceField(label="As the agent", choices=_agent_choices)
    query = forms.CharField(
        widget=forms.SearchInput({"placeholder": "A question, or the task at hand", "data-key": "/", "dir": "auto"})
    )
    user_id = forms.CharField(label="For the end user", max_length=200)
    view = forms.ChoiceField(label="Show", choices=[("", "Ranking"), ("story", "Timeline")])
    scene = forms.CharField(label="Only this scene")
    prefer_scene = forms.CharField(label="Prefer this scene")
    tags = TagList(example="project:billing", label="Only these tags")
    as_of = EndOfMinute(label="As of (UTC)")
    top_k = forms.IntegerField(
        label="Results", min_value=1, max_value=MAX_RESULTS, widget=forms.NumberInput({"placeholder": 10})
    )
    budget = forms.IntegerField(label="Budget (tokens)", min_value=1, max_value=MAX_BUDGET)
    rerank = forms.BooleanField()

    def options(self) -> list[forms.BoundField]:
        return [self[name] for name in ("user_id", *OPTIONS)]

    def has_options(self) -> bool:
        return any(self.data.get(name) for name in ("user_id", *OPTIONS))


@dashboard
def recall_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = RecallForm(request.GET)
    context: dict[str, Any] = {"form": form, "embedding": progress()}
    if form.is_valid() and "query" in form.chosen:
        try:
            reader = keys.seen_as(end_users.serving(actor, form.chosen.get("user_id")), form.chosen.get("agent"))
            context |= _search(reader, form.chosen)
        except Refusal as refusal:
            add_refusal(form, refusal)
    return render(request, "memory/recall.html", context)


def _search(reader: Actor, chosen: dict[str, Any]) -> dict[str, Any]:
    query, options = chosen["query"], {name: chosen[name] for name in OPTIONS if name in chosen}
    if chosen.get("view") == "story":
        filters = {name: options[name] for name in options.keys() & {"scene", "tags", "as_of"}}
        story = reconstruct(reader, query, **filters)
        for event in story.events:
            if (safe := masked(event.cell.content)) != event.cell.content:
                event.text = short_forms.essence(safe)
        return {"story": story, "degradations": story.degradations}
    recalled = recall(reader, query, **options)
    return {
        "asked": True,
        "results": list(map(_result_row, recalled.results)),
        "degradations": recalled.degradations,
        "rules": [] if "as_of" in options else deliver(reader, given=options.get("tags", ()), text=query).rules,
    }


def _result_row(loaded: Loaded) -> dict[str, Any]:
    hit = loaded.hit
    safe = masked(hit.cell.content)  # Before any cut, or half of a secret would be missed.
    is_whole = loaded.layer == short_forms.SOURCE or safe != hit.cell.content
    text = short_forms.essence(safe if is_whole else loaded.text, 600, hit.span if is_whole else None, hit.terms)
    return {"hit": hit, "layer": loaded.layer, "size": len(loaded.text), "runs": marked(text, matches(text, hit.terms))}
