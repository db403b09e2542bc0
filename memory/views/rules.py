"""The rule book, the simulator, and the editor's check."""

from collections import defaultdict
from itertools import groupby
from typing import Any
from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from governance import keys, tags
from governance.actors import Actor
from governance.constitution import MAX_BUDGET
from governance.errors import Refusal
from governance.forms import Filters, Lines, LongText, TagList, add_refusal
from governance.models import Agent
from governance.views.base import dashboard
from memory import traces
from memory.context.prompt_block import assemble
from memory.domain.state import CellState, Status
from memory.forms import CellForm
from memory.models import Cell
from memory.rules import explanations, holds, reach
from memory.rules.delivery import precedence
from memory.rules.scopes import audience_of
from memory.storage import reads
from openmemo.rules import globs, outline
from openmemo.rules.matching import Situation
from openmemo.rules.paths import paths_in
from openmemo.rules.tags import fold

LISTED = 300


def _agent_names() -> list[tuple[str, str]]:
    return list(Agent.objects.filter(is_active=True).values_list("name", "name")[: reach.MOST_AGENTS])


class BookFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Text or tag", "data-key": "/"}))
    agent = forms.ChoiceField(choices=lambda: [("", "Any agent"), *_agent_names()])
    never = forms.BooleanField(label="Never delivered")


def _scope_of(rule: Cell) -> tuple[str, ...]:
    return (*sorted(tags.within(rule.tags, *tags.RESTRICTING)), *sorted(audience_of(rule)))


def _search_text(rule: Cell) -> str:
    return fold(" ".join([rule.content, *rule.tags, *rule.section, rule.layout.file if rule.layout else ""]))


@dashboard
def book(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, delivered = BookFilters(request.GET), traces.last_deliveries()
    in_force = sorted(Cell.objects.in_force().with_related(), key=precedence)
    rules = sorted(outline.in_reading_order(in_force), key=_scope_of)
    chosen = filters.chosen
    reader = keys.seen_as(actor, chosen["agent"]) if "agent" in chosen else None
    shown = [
        rule
        for rule in rules
        if all(word in _search_text(rule) for word in fold(chosen.get("q", "")).split())
        and not (reader and reach.exclusion_reason(rule, reader))
        and not ("never" in chosen and rule.id in delivered)
    ]
    scopes: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    page = Paginator(shown, LISTED).get_page(request.GET.get("page"))
    for scope, within in groupby(page, _scope_of):
        for step, rule in outline.steps(within):
            row = {"step": step, "rule": rule, "tokens": reach.cost(rule), "delivered": delivered.get(rule.id)}
            scopes[scope].append(row)
    context = {
        "filters": filters,
        "scopes": [(scope, rows, sum(row["tokens"] for row in rows)) for scope, rows in scopes.items()],
        "count": len(shown),
        "tokens": sum(map(reach.cost, shown)),
        "never": sum(rule.id not in delivered for rule in shown),
        "page": page,
        "any_rule": bool(rules),
    }
    return render(request, "memory/rules.html", context)


class TaskForm(Filters):
    agent = forms.ChoiceField(choices=lambda: _agent_names() or [("default", "default")])
    text = LongText(label="Task", rows=3, max_length=4000)
    tags = TagList(example="project:billing", label="Tags that it gives")
    paths = Lines(label="Files", help_text="One on each line.")
    budget = forms.IntegerField(label="Budget (tokens)", min_value=0, max_value=MAX_BUDGET)


@dashboard
def simulator(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = TaskForm(request.GET or None)
    context: dict[str, Any] = {"form": form}
    if form.is_valid() and (data := form.cleaned_data)["agent"]:
        try:
            context |= _simulate(keys.seen_as(actor, data["agent"]), data)
        except Refusal as refusal:
            add_refusal(form, refusal)
    return render(request, "memory/simulator.html", context)


def _simulate(agent: Actor, data: dict[str, Any]) -> dict[str, Any]:
    """Assemble the context as the API would, but record no receipt."""
    given = assemble(agent, text=data["text"], files=data["paths"], given=data["tags"], budget=data["budget"])
    files = globs.spellings({*data["paths"], *paths_in(data["text"])})
    situation = Situation(frozenset(given.tags), frozenset(files))
    others = Cell.objects.with_related().filter(
        mandatory=True, status__in=(Status.ACTIVE, Status.HELD, Status.QUARANTINED)
    )

    def why_not(rule: Cell) -> str:
        if rule.present_status != Status.ACTIVE:
            return f"It is {rule.present_status}, and binds nobody."
        return explanations.why_not(rule, agent, situation) or "It was altered outside OpenMemo."

    missed = sorted(
        (rule for rule in others if rule not in given.rules), key=lambda r: bool(reach.exclusion_reason(r, agent))
    )
    return {
        "given": given,
        "applying": [(rule, explanations.why(rule, agent, situation, given.detected)) for rule in given.rules],
        "others": [(rule, why_not(rule)) for rule in missed[:LISTED]],
        "more": len(missed[LISTED:]),
    }


@require_POST
@dashboard
def check(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show the conflicts and the impact of saving the editor's form. It stores nothing."""
    actor.require_reviewer("write a rule")
    form, context = CellForm(request.POST), dict[str, Any]()
    form.is_valid()
    if "tags" in form.errors:
        context = {"problem": f"It cannot be checked yet. {form.errors['tags'][0]}"}
    elif form.cleaned_data.get("mandatory") and form.cleaned_data.get("content"):
        try:
            cell = reads.get_cell(actor, UUID(request.GET["cell"])) if "cell" in request.GET else None
            state = CellState.new(form.given(form.cleaned_data.keys() - {"anchors"}), "shared")
            found = holds.check_rule(state, cell.id if cell else None)
            context = {"check": found, "impacts": reach.impact(state, cell.state if cell else None)}
        except (Refusal, ValueError) as error:
            context = {"problem": getattr(error, "message", "There is no such entry.")}
    return render(request, "memory/rule_check.html", context)
