"""An example team, loaded through the same services as real data."""

from django.db import transaction

from governance.errors import Refusal
from governance.models import Agent, Review
from memory.models import Cell
from openmemo_site.demo import (
    beliefs,
    code,
    customers,
    fortnight,
    git,
    guards,
    library,
    memories,
    projects,
    rules,
    sessions,
    troubles,
    upkeep,
)
from openmemo_site.demo.clock import days_ago
from openmemo_site.demo.team import Team
from openmemo_site.errors import LaunchError


def require_empty_store() -> None:
    if Cell.objects.exists() or Review.objects.exists() or Agent.objects.exists():
        raise LaunchError(
            "--demo needs an empty store, and this one has data. Leave out --demo to serve it, "
            "or set OPENMEMO_HOME to a new folder to try the demo there."
        )


def load_demo() -> None:
    try:
        with transaction.atomic():  # An interrupted load leaves the store empty, so it can be run again.
            with days_ago(14):
                team = Team.create()
                rules.load(team)
                guards.put_in_force(team)
            fortnight.load(team)
            memories.load(team)
            customers.load(team)
            with days_ago(1):
                rules.propose(team)
                troubles.load(team)
            beliefs.load(team)
            code.load(team)
            guards.load(team)
            sessions.load(team)
            library.load(team)
            projects.load(team)
            git.load(team)
            upkeep.load(team)
    except Refusal as refusal:
        raise LaunchError(f"The demo could not be loaded: {refusal.message}") from refusal
