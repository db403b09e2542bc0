"""Recurring jobs. Each app registers its own; the worker runs them."""

from datetime import timedelta

from django.utils import timezone
from django_q.models import Schedule, Success

JOBS: dict[str, tuple[str, int]] = {}
SILENCE_ALLOWED = timedelta(minutes=5)


def every(minutes: int, name: str, function: str) -> None:
    JOBS[name] = (function, minutes)


def install_schedules() -> None:
    Schedule.objects.exclude(name__in=JOBS).delete()
    for name, (function, minutes) in JOBS.items():
        Schedule.objects.update_or_create(
            name=name,
            defaults={"func": function, "schedule_type": "I", "minutes": minutes, "next_run": timezone.now()},
        )


def worker_is_up() -> bool:
    return Success.objects.filter(stopped__gt=timezone.now() - SILENCE_ALLOWED).exists()
