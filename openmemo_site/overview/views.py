from datetime import timedelta
from typing import Any

from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from governance import constitution, keys, reviews, schedules, triage
from governance.actors import Actor
from governance.ciphers import keyring
from governance.extensions import REVIEW_KINDS
from governance.models import Notice, Review, Run, Tally
from governance.views.base import open_to_members
from memory import overview_counts
from memory.context import hosts
from memory.encryption import current_key
from memory.inference.catalog import EMBEDDER, JUDGE
from memory.inference.loading import model_problems
from memory.inference.preparation import preparing
from memory.models import Cell
from memory.storage.reads import visible_cells
from openmemo_site.overview import charts, rule_costs


@open_to_members
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not actor.reads_all:
        return _members_home(request, actor)
    tally, budget = overview_counts.current(), constitution.current().recall.budget
    kinds = (
        Review.objects.waiting().values("kind").annotate(count=Count("pk"), since=Min("created_at"), first=Min("rank"))
    )
    waiting: list[dict[str, Any]] = [
        row | {"label": REVIEW_KINDS[row["kind"]].label} for row in kinds.order_by("first", "since")
    ]
    checks = _health(tally)
    lacks_key = any(check["problem"] for check in checks if check["name"] == "Encryption")
    context = {
        "steps": _first_steps(),
        "counts": triage.counts(actor),
        "waiting": waiting,
        "oldest": min((row["since"] for row in waiting), default=None),
        "tally": tally,
        "charts": charts.over_time(tally),
        "collections": charts.collections(tally),
        "stages": charts.stages(tally),
        "budgets": [] if lacks_key else rule_costs.by_agent(budget),
        "budget": budget,
        "health": checks,
    }
    return render(request, "overview.html", context)


def _members_home(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {
        "agents": hosts.reach_of(actor.own_agents),
        "waiting": reviews.visible_to(actor).filter(status=Review.Status.OPEN).count(),
        "rules": visible_cells(actor).in_force().count(),
    }
    return render(request, "members_home.html", context)


def _first_steps() -> list[dict[str, Any]]:
    """Empty once all are done."""
    rules = Cell.objects.filter(mandatory=True, status="active")
    steps = [
        ("Import your rules", "From AGENTS.md and the like.", "imports", rules),
        ("Connect an agent", "It takes one command.", "connect", keys.usage_by_agents()),
        ("Decide a review", "Ask the agent to propose a rule.", "reviews", Review.objects.exclude(action="")),
    ]
    found = [
        {"title": title, "hint": hint, "url": reverse(route), "done": rows.exists()}
        for title, hint, route, rows in steps
    ]
    return [] if all(step["done"] for step in found) else found


def _health(tally: Tally) -> list[dict[str, str]]:
    figures, today = tally.figures, timezone.now() - timedelta(days=1)
    failed = Run.objects.filter(created_at__gt=today).exclude(error="").count() + figures["check_failures"]
    unsent = Notice.objects.filter(created_at__gt=today - timedelta(days=1)).exclude(error="")
    lost, retried = unsent.filter(due_at=None).count(), unsent.exclude(due_at=None).count()
    models, key = model_problems(EMBEDDER, JUDGE), current_key()
    doing = preparing()
    backlogs = {"to embed": figures["unembedded"], "to check for contradictions": figures["unchecked"]}
    behind = ", ".join(f"{count:,} {what}" for what, count in backlogs.items() if count)
    checks = [
        ("Worker", "Running", "" if schedules.worker_is_up() else "It is down, so maintenance waits.", "maintenance"),
        ("Jobs", behind or "Nothing waits", f"{failed:,} failed." if failed else "", "maintenance"),
        ("Models", doing or "Loaded", "" if doing else " ".join(models.values()), "maintenance"),
        (
            "Notifications",
            f"{retried} to try again" if retried else "None failed",
            f"{lost} could not be sent." if lost else "",
            "notifications",
        ),
        (
            "Encryption",
            "Its key is here" if key else "Off",
            "" if key in ("", *keyring()) else f"The key {key} is missing.",
            "maintenance",
        ),
    ]
    return [
        {"name": name, "said": text, "problem": problem, "url": reverse(route)} for name, text, problem, route in checks
    ]
