from collections import Counter
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from codeindex import repositories
from governance import listings, ownership, reviews, tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.models import Person, Review, Role, Webhook
from governance.views.base import open_to_members, report
from memory.guards import violations
from memory.instructions import drift
from memory.models import Cell, Mirror
from memory.rules.delivery import in_dimension
from memory.storage.reads import visible_cells
from memory.views.outline import in_outline_order, outline_of
from memory.views.overrides import rows_of
from openmemo.rules import overrides
from openmemo_site.projects import cleanup, coverage
from openmemo_site.projects.listing import all_projects, get_project

LATEST, OUTLINED = 5, 300


@open_to_members
def projects(request: HttpRequest, actor: Actor) -> HttpResponse:
    own = ownership.projects_of(actor.principal)
    found = sorted(all_projects(actor), key=lambda project: project.name not in own)
    return render(request, "projects/list.html", {"projects": found})


@open_to_members
def project(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    shown = get_project(actor, name)
    if request.method == "POST":
        try:
            changed = ownership.set_owners(actor=actor, project=shown.name, names=request.POST.getlist("owners"))
            report(request, changed, "The owners are saved.")
        except Invalid as refusal:
            messages.error(request, refusal.in_words)
        return redirect("project", shown.name)
    in_force = visible_cells(actor).in_force().filter(in_dimension([f"project:{shown.name}"], "project"))
    rules = in_outline_order(in_force.with_related())
    is_owner = actor.can_review and shown.name in ownership.projects_of(actor.principal)
    able = Person.objects.reviewers().values_list("name", flat=True)
    context = {
        "project": shown,
        "candidates": sorted({*able, *shown.owners}) if is_owner or actor.role == Role.ADMIN else [],
        "former_owners": sorted({*shown.owners} - {*able}),
        "agents": coverage.coverage_in(actor, shown.name, rules),
        "days": coverage.DAYS,
        "repositories": repositories.readable(actor).filter(project=shown.name),
        "webhooks": Webhook.objects.filter(project=shown.name).count,
    }
    return render(
        request,
        "projects/project.html",
        context | _rules_in(actor, shown.name, rules) | _activity_in(actor, shown.name) | _drift_in(actor, shown.name),
    )


def _rules_in(actor: Actor, project: str, rules: list[Cell]) -> dict[str, Any]:
    standing = dict(overrides.standing(rules, [f"project:{project}"]))
    own = [rule for rule in rules if tags.within(rule.tags, "project")]
    inherited = [rule for rule in standing if not tags.within(rule.tags, "project")]
    for rule, note in standing.items():
        rule.scope_note = "" if rule.overrides else note
    shown = [rule for rule in own if rule in standing]
    return {
        "own": outline_of(shown[:OUTLINED]),
        "cleanup": cleanup.advice_for(actor, project, shown, inherited),
        "own_count": len(shown),
        "more": len(shown[OUTLINED:]),
        "inherited": outline_of(inherited[:OUTLINED]),
        "inherited_count": len(inherited),
        "exceptions": rows_of(actor, [rule for rule in rules if rule.overrides]),
        "files": sorted(Counter(rule.layout.file for rule in own if rule.layout).items()),
    }


def _activity_in(actor: Actor, project: str) -> dict[str, Any]:
    waiting = reviews.visible_to(actor).filter(status=Review.Status.OPEN, scope__contains=[f"project:{project}"])
    since = timezone.now() - timedelta(days=coverage.DAYS)
    met = violations.visible_to(actor).filter(project=project, created_at__gt=since)
    listed = list(waiting.order_by("rank", "created_at")[:LATEST]) if actor.reads_all else []
    return {
        "waiting": listings.listings_of(listed),
        "violations": met.select_related("rule", "exception__closed_by").order_by("-created_at")[:LATEST],
        "violation_count": met.count(),
    }


def _drift_in(actor: Actor, project: str) -> dict[str, Any]:
    mirror = Mirror.objects.filter(project=project).first()
    files = mirror.files if mirror and actor.reads_all else {}
    behind = drift.behind(actor, project, files) if files else []
    return {"mirror": mirror, "behind": behind, "patch": drift.patch_for(behind, files)}
