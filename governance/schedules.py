"""Recurring jobs. Each app registers its own; the worker runs them in turn, a few seconds at a time."""

import os
import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import Schedule, Success
from django_q.tasks import async_task

from governance.models import Job
from governance.sql import fetch

JOBS: dict[str, tuple[str, int]] = {}
SILENCE_ALLOWED = timedelta(minutes=5)
SECONDS_AT_A_TIME = 5


def every(minutes: int, name: str, step: str) -> None:
    """`step` names a function that does a little of the work, and returns how much. It is called until that is none."""
    JOBS[name] = (step, minutes)


def install_schedules() -> None:
    Schedule.objects.exclude(name__in=JOBS).delete()
    for name, (_, minutes) in JOBS.items():
        timing = {"schedule_type": "I", "minutes": minutes, "next_run": timezone.now() + timedelta(minutes=minutes)}
        Schedule.objects.update_or_create(name=name, defaults={"func": f"{__name__}.wake", "args": repr(name)} | timing)
        Job(name).save()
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


def take_turn(name: str) -> int:
    Job(name).save()  # From here on, new work queues it again.
    done, deadline = 0, time.monotonic() + SECONDS_AT_A_TIME
    while name in JOBS and (count := import_string(JOBS[name][0])()):
        done += count
        if time.monotonic() > deadline:
            wake(name)
            break
    return done


def run_to_the_end(name: str) -> int:
    """Here and now, without the worker."""
    return sum(iter(import_string(JOBS[name][0]), 0))


def yield_to_requests(**signalled: object) -> None:
    os.nice(15)


def worker_is_up() -> bool:
    return Success.objects.filter(stopped__gt=timezone.now() - SILENCE_ALLOWED).exists()
