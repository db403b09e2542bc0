"""Recurring jobs. Each app registers its own; the worker runs them."""

from datetime import timedelta

from django.utils import timezone
from django_q.models import Schedule, Success
from django_q.tasks import async_task

JOBS: dict[str, tuple[str, int]] = {}
SILENCE_ALLOWED = timedelta(minutes=5)


def every(minutes: int, name: str, function: str) -> None:
    JOBS[name] = (function, minutes)


def install_schedules() -> None:
    Schedule.objects.exclude(name__in=JOBS).delete()
    for name, (function, minutes) in JOBS.items():
        next_run = timezone.now() + timedelta(minutes=minutes)
        Schedule.objects.update_or_create(
            name=name, defaults={"func": function, "schedule_type": "I", "minutes": minutes, "next_run": next_run}
        )
        async_task(function, group=name)  # The scheduler's first look comes only after half a minute.


def worker_is_up() -> bool:
    return Success.objects.filter(stopped__gt=timezone.now() - SILENCE_ALLOWED).exists()
