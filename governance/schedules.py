"""Recurring jobs. Each app registers its own; the worker runs them in turn, a few seconds at a time."""

import logging
import os
import time
from collections.abc import Collection
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import Schedule, Task
from django_q.tasks import async_task

from governance.errors import Refusal
from governance.extensions import JOBS
from governance.models import Job, Run, SignInAttempt
from governance.sql import fetch

log = logging.getLogger(__name__)


class Recurring(NamedTuple):
    step: str
    minutes: int
    unit: str
    backlog: str


RUNNING: ContextVar[Run | None] = ContextVar("running", default=None)
SILENCE_ALLOWED = timedelta(minutes=5)
RUNS_KEPT_FOR = timedelta(days=30)
SECONDS_AT_A_TIME = 5
IDS_KEPT = 10


def every(minutes: int, name: str, step: str, unit: str = "", backlog: str = "") -> None:
    """`step` names a function that does a little of the work, and returns how much. It is called until that is none.

    `unit` says what it counts, unless it calls `note`. `backlog` names a function that counts what is left.
    """
    JOBS.register(name, Recurring(step, minutes, unit, backlog))


def install_schedules() -> None:
    Schedule.objects.exclude(name__in=list(JOBS)).delete()
    for name, job in JOBS.items():
        minutes = job.minutes
        timing = {"schedule_type": "I", "minutes": minutes, "next_run": timezone.now() + timedelta(minutes=minutes)}
        Schedule.objects.update_or_create(name=name, defaults={"func": f"{__name__}.wake", "args": repr(name)} | timing)
        Job.objects.update_or_create(name=name, defaults={"queued_at": None})
        wake(name)


@transaction.atomic
def wake(name: str) -> None:
    """Queue a job, unless it is queued. One that has been for long is taken to be lost."""
    if fetch(
        "UPDATE governance_job SET queued_at = now() "
        "WHERE name = %s AND (queued_at IS NULL OR queued_at < now() - %s) RETURNING name",
        [name, SILENCE_ALLOWED],
    ):
        async_task(f"{__name__}.take_turn", name, group=name)


def take_turn(name: str) -> None:
    Job(name, ran_at=timezone.now()).save()  # From here on, new work queues it again.
    if name in JOBS and not perform(Run(job=name), time.monotonic() + SECONDS_AT_A_TIME):
        wake(name)


def perform(run: Run, deadline: float) -> bool:
    """Take steps, and record them. False if time ran out first."""
    job, token, finished = JOBS[run.job], RUNNING.set(run), True
    try:
        while finished and (count := import_string(job.step)()):
            if job.unit:
                note(job.unit, count=count)
            finished = time.monotonic() < deadline
    except Exception as error:
        log.exception("%s failed.", run.job)
        # Other errors may quote an entry.
        run.error = error.message if isinstance(error, Refusal) else f"{type(error).__name__}. The log has more."
    finally:
        RUNNING.reset(token)
    if run.changes or run.error:
        run.finished_at = timezone.now()
        run.save()
    return finished


def note(what: str, cell_ids: Collection[UUID] = (), count: int = 0) -> int:
    """Tell the run that is under way what has changed."""
    if (count := count or len(cell_ids)) and (run := RUNNING.get()):
        noted = run.changes.setdefault(what, {"count": 0, "ids": []})
        noted["count"] += count
        noted["ids"] = [*noted["ids"], *map(str, cell_ids)][:IDS_KEPT]
    return count


def backlog_of(name: str) -> int | None:
    return import_string(JOBS[name].backlog)() if JOBS[name].backlog else None


def run_to_the_end(name: str) -> int:
    """Run a job here and now, without the worker, until nothing is left. Returns how much it did."""
    return sum(iter(import_string(JOBS[name].step), 0))


def drop_old_runs() -> int:
    """Delete old runs, the queue's own results, and what signing in leaves behind. Returns how many."""
    then = timezone.now() - RUNS_KEPT_FOR
    old: list[Any] = [model.objects.filter(created_at__lt=then) for model in (Run, SignInAttempt)]
    old += [Task.objects.filter(stopped__lt=then), Session.objects.filter(expire_date__lt=timezone.now())]
    return sum(rows.delete()[0] for rows in old)


def lower_worker_priority(**signalled: object) -> None:
    os.nice(15)


def heartbeat() -> datetime | None:
    return Job.objects.aggregate(last=Max("ran_at"))["last"]


def worker_is_up() -> bool:
    return bool((last := heartbeat()) and last > timezone.now() - SILENCE_ALLOWED)
