"""Guards in the editor and on a rule's page."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from governance.actors import Actor
from governance.views.base import dashboard
from memory import traces
from memory.forms import CellForm
from memory.guards import trials, violations
from memory.guards.suggestions import suggest_guards
from memory.models import Cell
from openmemo.guards.form import as_line

LATEST = 5


def offers_for(form: CellForm, cell: Cell | None) -> dict[str, Any]:
    """For `guard_offers.html`: the guards that the editor's text suggests, and those that are ticked."""
    guards = form.cleaned_data.get("guards") if form.is_bound else cell and cell.guards
    offered = suggest_guards(form["content"].value() or "", cell.layout if cell else None, guards or ())
    ticked = form.cleaned_data.get("add_guards", ()) if form.is_bound else ()
    return {"offers": offered if form["mandatory"].value() else [], "ticked": ticked, "name": "add_guards"}


@require_POST
@dashboard
def offers(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    actor.require_reviewer("write a rule")
    form = CellForm(request.POST)
    form.is_valid()
    context = offers_for(form, Cell.objects.filter(pk=id).first() if id else None)
    return render(request, "memory/guard_offers.html", context)


@require_POST
@dashboard
def trial(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Try a command on the guards in the editor. It stores nothing."""
    actor.require_reviewer("write a rule")
    form, command = CellForm(request.POST), request.POST.get("command", "").strip()
    form.is_valid()
    context: dict[str, Any] = {"tried": command, "problem": " ".join(map(str, form.errors.get("guards", ())))}
    if len(command) > trials.LONGEST:
        context["problem"] = f"A command may have at most {trials.LONGEST:,} characters here."
    elif command and not context["problem"]:
        context["matches"] = trials.try_command([Cell(guards=form.all_guards)], (), command)
    return render(request, "memory/guard_verdict.html", context)


def enforcement_of(actor: Actor, rule: Cell) -> dict[str, Any]:
    found = violations.visible_to(actor).filter(rule=rule)
    return found.aggregate(count=Count("pk"), since=Min("created_at")) | {
        "latest": found.select_related("exception__closed_by").order_by("-created_at")[:LATEST],
        "offers": [as_line(guard) for guard in suggest_guards(rule.content, rule.layout, rule.guards)],
        "deliveries": traces.delivery_counts(rule.id).get(rule.id, 0),
    }
