"""The facts behind `openmemo doctor`."""

import platform
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.db import connection

from governance import first_admin, schedules
from governance.models import Agent, Person, Review
from governance.sso import exchange, provider
from memory import encryption
from memory.contradictions.checks import backlog
from memory.inference.catalog import OPINION, ROLES
from memory.inference.loading import model_problems
from memory.models import Cell
from memory.storage.embedding_backlog import progress
from openmemo.version import __version__


def diagnose() -> dict[str, Any]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('server_version'), extversion FROM pg_extension WHERE extname = 'vector'"
        )
        postgres, pgvector = cursor.fetchone()
    problems = model_problems()
    degradations = list(problems.values())
    worker = schedules.worker_is_up()
    if not worker:
        degradations.append("The worker is not running, so maintenance waits. `openmemo serve` starts it.")
    if "embedder" not in problems and (embedding := progress()):
        degradations.append(str(embedding))
    if (unchecked := backlog()).failed:
        degradations.append(
            f"The check for contradictions failed on {unchecked.failed:,} cells; see Maintenance in the dashboard."
        )
    if withheld := Cell.objects.filter(withheld=True).count():
        degradations.append(f"{withheld:,} cells were altered outside OpenMemo, and wait for review.")
    if problem := encryption.status().problem:
        degradations.append(problem)
    if problem := provider.problem() or ((found := provider.current()) and exchange.check(found)) or "":
        degradations.append(problem)
    if not first_admin.admin_exists():
        degradations.append("There is no admin yet. `openmemo serve` prints a link that creates one.")
    return {
        "usable": True,
        "versions": {
            "openmemo": __version__,
            "python": platform.python_version(),
            "postgresql": postgres,
            "pgvector": pgvector,
            **{name: version(name) for name in ("django", "sentence-transformers", "onnxruntime")},
        },
        "store": {
            "home": str(settings.HOME.path),
            "database": "external" if settings.CONFIG.database_url else "managed",
            "cells": Cell.objects.live().count(),
            "rules": Cell.objects.in_force().count(),
            "open_reviews": Review.objects.open().count(),
            "unchecked_cells": unchecked.waiting,
            "agents": Agent.objects.count(),
            "people": Person.objects.count(),
        },
        "models": settings.MODELS,
        "capabilities": {role.name: role.name not in problems for role in ROLES}
        | {"opinion": OPINION.is_remote, "worker": worker},
        "degradations": degradations,
    }
