"""Maintenance on demand."""

import math
import time
from dataclasses import dataclass

from django.db import transaction

from governance import audit, schedules
from governance.actors import Actor
from governance.errors import NotFound
from governance.extensions import JOBS
from governance.locks import hold_lock
from governance.models import Run
from governance.sql import fetch
from memory import jobs
from memory.lifecycle import pyramid

# In the order in which they feed each other.
LIFECYCLE = (jobs.EXPIRE, jobs.DUE, jobs.USE, jobs.CHECK, jobs.TEND, jobs.FORGET, jobs.SUMMARISE)
LONGEST_DRY_RUN = 10  # Seconds. Edits of the cells that it has looked at wait for it.


@dataclass(frozen=True)
class Maintained:
    runs: list[Run]
    unfinished: list[str]
    dry_run: bool

    def present(self) -> dict[str, object]:
        runs = [{"job": run.job, "changes": run.changes, "error": run.error or None} for run in self.runs]
        return {"runs": runs, "unfinished": self.unfinished, "dry_run": self.dry_run}


def maintain(*, actor: Actor, dry_run: bool = False, seconds: float = math.inf) -> Maintained:
    """Run the lifecycle's jobs. A dry run rolls the real work back, and leaves out the judge, which is slow."""
    with audit.refusals(actor, "maintenance.run"):
        actor.require_reviewer("run maintenance")
    if dry_run:
        with transaction.atomic():
            # It keeps every lock that it takes, so it gives way before it can deadlock with real work.
            hold_lock(pyramid.LOCK)
            fetch("SET LOCAL lock_timeout = 500")
            names = [name for name in LIFECYCLE if name != jobs.CHECK]
            runs, unfinished = _run_jobs(actor, names, min(seconds, LONGEST_DRY_RUN))
            transaction.set_rollback(True)
        return Maintained(runs, [*unfinished, jobs.CHECK] if schedules.backlog_of(jobs.CHECK) else unfinished, True)
    audit.record(actor, "maintenance.run")
    runs, unfinished = _run_jobs(actor, list(LIFECYCLE), seconds)
    for name in unfinished:
        schedules.wake(name)
    return Maintained(runs, unfinished, False)


def _run_jobs(actor: Actor, names: list[str], seconds: float) -> tuple[list[Run], list[str]]:
    runs, unfinished, end = [], [], time.monotonic() + seconds
    for place, name in enumerate(names):
        runs.append(Run(job=name, asked_by=actor.principal))
        if not schedules.perform(runs[-1], (now := time.monotonic()) + (end - now) / (len(names) - place)):
            unfinished.append(name)
    return runs, unfinished


def run_now(*, actor: Actor, job: str) -> None:
    with audit.refusals(actor, "maintenance.run"):
        actor.require_reviewer("run maintenance")
        if job not in JOBS:
            raise NotFound("There is no such job.")
    audit.record(actor, "maintenance.run", job=job)
    schedules.wake(job)
