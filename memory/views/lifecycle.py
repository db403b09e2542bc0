from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_q.models import Schedule

from governance import schedules
from governance.actors import Actor
from governance.errors import Invalid
from governance.extensions import JOBS
from governance.models import Job, Run
from governance.text import whole_number
from governance.views.base import dashboard, report
from memory import encryption, overview_counts
from memory.cells import edits
from memory.context import summaries
from memory.domain.state import Status
from memory.lifecycle import forgetting, maintenance
from memory.lifecycle.report import lifecycle_report
from memory.models import Cell, Summary
from memory.storage import reads
from memory.views.edits import redirect_to_outcome

SECONDS = 15
LISTED = 50
SHOWN = ("job", "changes", "error", "seconds")


@dashboard
def maintenance_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    if job := request.POST.get("job"):
        maintenance.run_now(actor=actor, job=job)
        messages.success(request, f"Queued: {job}.")
        return redirect("maintenance")
    if request.method == "POST":
        done = maintenance.maintain(actor=actor, dry_run="dry_run" in request.POST, seconds=SECONDS)
        noted = [{name: getattr(run, name) for name in SHOWN} for run in done.runs if run.changes or run.error]
        request.session["maintained"] = {"runs": noted, "unfinished": done.unfinished, "dry_run": done.dry_run}
        return redirect("maintenance")
    rows, due = Job.objects.in_bulk(), dict(Schedule.objects.values_list("name", "next_run"))
    runs = Run.objects.select_related("asked_by")
    context = {
        "jobs": [
            {
                "name": name,
                "minutes": job.minutes,
                "row": rows.get(name),
                "next": due.get(name),
                "backlog": schedules.backlog_of(name),
            }
            for name, job in JOBS.items()
        ],
        "done": request.session.pop("maintained", None),
        "failures": runs.exclude(error="")[:10],
        "runs": runs.filter(error="")[:LISTED],
        "heartbeat": schedules.heartbeat(),
        "worker_is_up": schedules.worker_is_up(),
        "encryption": encryption.status(),
    }
    return render(request, "memory/maintenance.html", context)


@dashboard
def pyramid(request: HttpRequest, actor: Actor) -> HttpResponse:
    profiles = summaries.with_related().filter(level=Summary.Level.PROFILE, end_user=None)
    context = {
        "below": summaries.show(actor, list(profiles.order_by("owner__handle")[:200])),
        "stages": overview_counts.by_stage(overview_counts.current()).items(),
        "playbooks": Cell.objects.live().with_related().filter(playbook__isnull=False).order_by("-successes")[:LISTED],
    }
    return render(request, "memory/pyramid.html", context)


@dashboard
def summary(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    shown = get_object_or_404(summaries.with_related(), pk=id)
    children = summaries.with_related().filter(parent=shown).order_by("-updated_at")[:LISTED]
    context = {
        "summary": shown,
        "lines": [line for item in summaries.show(actor, [shown]) for line in item.lines],
        "below": summaries.show(actor, list(children)),
        "cells": Cell.objects.live().with_related().filter(placement__episode=shown).order_by("sequence"),
    }
    return render(request, "memory/summary.html", context)


@require_POST
@dashboard
def tend_cell(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    actor.require_reviewer("change an entry")
    cell, action, version = reads.get_cell(actor, id), request.POST.get("action", ""), request.POST.get("version", "")
    if action == "wake":
        status = forgetting.wake(actor=actor, cell_id=id).present_status
        report(request, status == Status.ACTIVE, "Agents recall it again.", f"It is {status}, so no agent gets it.")
        return redirect(cell)
    scene = lifecycle_report(actor, cell)["suggested_scene"]
    offered: dict[str, tuple[dict[str, object], str]] = {
        "share": ({"visibility": "shared", "protected": True}, "Promoted to the team."),
        "rule": ({"mandatory": True}, "Promoted to a rule."),
        "scene": ({"scene": scene} if scene else {}, "The suggested scene."),
    }
    if action not in offered or (number := whole_number(version)) is None:
        raise Invalid(action="This is not one of the page's buttons.")
    changes, reason = offered[action]
    outcome = edits.edit_cell(actor=actor, cell_id=id, changes=changes, version=number, reason=reason)
    return redirect_to_outcome(request, outcome)
