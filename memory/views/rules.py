"""The rule book, the simulator, and the editor's check."""

from typing import Any
from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from governance import keys
from governance.actors import Actor
from governance.constitution import MAX_BUDGET
from governance.errors import Refusal
from governance.forms import Filters, Lines, LongText, TagList, add_refusal
from governance.models import Agent
from governance.views.base import dashboard, open_to_members
from memory import traces
from memory.context.prompt_block import assemble
from memory.domain.state import CellState, Status
from memory.forms import CellForm
from memory.guards import trials, violations
from memory.guards.suggestions import suggest_guards
from memory.models import Cell
from memory.rules import explanations, holds, reach
from memory.rules.delivery import candidates
from memory.storage import reads
from memory.views.outline import in_outline_order, outline_of
from openmemo.rules import globs
from openmemo.rules.matching import Situation
from openmemo.rules.paths import paths_in
from openmemo.rules.tags import fold

LISTED = 300
SORTS = {"violations": "By violations", "deliveries": "By deliveries"}


def _agent_names() -> list[tuple[str, str]]:
    return list(Agent.objects.filter(is_active=True).values_list("name", "name")[: reach.MOST_AGENTS])


class BookFilters(Filters):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Text or tag", "data-key": "/"}))
    agent = forms.ChoiceField(choices=lambda: [("", "Any agent"), *_agent_names()])
    guards = forms.ChoiceField(choices=[("", "Any rule"), ("with", "Guarded"), ("offered", "Guard offered")])
    sort = forms.ChoiceField(choices=[("", "As an outline"), *SORTS.items()])
    never = forms.BooleanField(label="Never delivered")

    def keep_for(self, member: Actor) -> None:
        """Leave out the filters that would tell of others' agents."""
        names = [(agent.name, agent.name) for agent in member.own_agents]
        self.fields["agent"] = forms.ChoiceField(choices=[("", "Any agent"), *names], required=False)
        del self.fields["sort"], self.fields["never"]


def _search_text(rule: Cell) -> str:
    return fold(" ".join([rule.content, *rule.tags, *rule.section, rule.layout.file if rule.layout else ""]))


def _has_guards(rule: Cell, which: str | None) -> bool:
    if which == "offered":
        return bool(suggest_guards(rule.content, rule.layout, rule.guards))
    return bool(rule.guards) or not which


@open_to_members
def book(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, delivered = BookFilters(request.GET), traces.last_deliveries() if actor.reads_all else {}
    if not actor.reads_all:
        filters.keep_for(actor)
    rules = in_outline_order(reads.visible_cells(actor).in_force().with_related())
    chosen = filters.chosen
    reader = keys.seen_as(actor, chosen["agent"]) if "agent" in chosen else None
    shown = [
        rule
        for rule in rules
        if all(word in _search_text(rule) for word in fold(chosen.get("q", "")).split())
        and not (reader and reach.exclusion_reason(rule, reader))
        and not ("never" in chosen and rule.id in delivered)
        and _has_guards(rule, chosen.get("guards"))
    ]
    sort = chosen.get("sort")
    counts = {"violations": violations.counts_by_rule() if actor.reads_all else {}}
    if sort:
        counts["deliveries"] = traces.delivery_counts()
        shown.sort(key=lambda rule: -counts[sort].get(rule.id, 0))
    page = Paginator(shown, LISTED).get_page(request.GET.get("page"))
    scopes = outline_of(page, is_sorted=bool(sort))
    for row in (row for _, rows, _ in scopes for row in rows):
        row |= {name: by_rule.get(row["rule"].id, 0) for name, by_rule in counts.items()}
        row["delivered"] = delivered.get(row["rule"].id)
    context = {
        "filters": filters,
        "scopes": scopes,
        "with_deliveries": actor.reads_all,
        "count": len(shown),
        "tokens": sum(map(reach.cost, shown)),
        "never": actor.reads_all and sum(rule.id not in delivered for rule in shown),
        "page": page,
        "sorted_by": SORTS.get(sort or ""),
        "any_rule": bool(rules),
    }
    return render(request, "memory/rules.html", context)


class TaskForm(Filters):
    agent = forms.ChoiceField(choices=lambda: _agent_names() or [("default", "default")])
    text = LongText(label="Task", rows=3, max_length=4000)
    command = LongText(label="A command that it runs", rows=2, max_length=trials.LONGEST)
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
    text = "\n".join(filter(None, [data["text"], data["command"]]))
    given = assemble(agent, text=text, files=data["paths"], given=data["tags"], budget=data["budget"])
    files = globs.spellings({*data["paths"], *paths_in(text)})
    situation = Situation(frozenset(given.tags), frozenset(files))
    others = Cell.objects.with_related().filter(
        mandatory=True, status__in=(Status.ACTIVE, Status.HELD, Status.QUARANTINED)
    )

    def why_not(rule: Cell) -> str:
        if rule.present_status != Status.ACTIVE:
            return f"It is {rule.present_status}, and binds nobody."
        instead = next((other for other in given.rules if str(rule.id) in other.state.overrides), None)
        overridden = instead and f"An exception takes its place here: “{instead}”"
        return explanations.why_not(rule, agent, situation) or overridden or "It was altered outside OpenMemo."

    missed = sorted(
        (rule for rule in others if rule not in given.rules), key=lambda r: bool(reach.exclusion_reason(r, agent))
    )
    guarded = candidates(agent, given.tags, Q(guards__isnull=False) | Q(overrides__isnull=False))
    edits = [(path, trials.try_edit(guarded, given.tags, path)) for path in data["paths"][:LISTED]]
    return {
        "given": given,
        "command": data["command"],
        "matches": trials.try_command(guarded, given.tags, data["command"]) if data["command"] else [],
        "edits": [(path, matches) for path, matches in edits if matches],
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
