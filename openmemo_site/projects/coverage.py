"""The agents that work in a project, and how much of its rule book each has been given."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from governance.actors import Actor
from governance.models import Principal
from memory.context import hosts, receipts
from memory.models import Cell, RuleSet
from memory.rules import reach
from openmemo.rules import overrides, tags

DAYS = 14


class Coverage(NamedTuple):
    agent: Principal
    seen: list[hosts.Seen]
    received: int  # Of the rules that can bind it there, in some version.
    binding: int
    missing: int  # Those that need no trigger, so that it should have had them.


def coverage_in(actor: Actor, project: str, rules: Sequence[Cell]) -> list[Coverage]:
    """For the agents that were given rules there lately, or whose key is for it."""
    recent = receipts.visible_to(actor).filter(
        created_at__gt=timezone.now() - timedelta(days=DAYS), rules__isnull=False
    )
    deliveries = list(recent.filter(projects__contains=[project]).values_list("actor", "rules", "cut").distinct())
    sets = RuleSet.objects.in_bulk({key for _, key, _ in deliveries})
    given: dict[UUID, set[UUID]] = defaultdict(set)
    for agent_id, key, cut in deliveries:
        given[agent_id] |= {*sets[key].cell_ids} - {*cut}
    agents = {
        reader.principal: reader
        for reader in reach.readers()
        if actor.reads_all or reader.principal in actor.own_agents
        if reader.principal.pk in given or project in reader.projects
    }
    found = []
    for agent, seen in hosts.reach_of(list(agents)):
        stated = [f"project:{project}", agents[agent].tag("agent")]
        own = [
            rule for rule in rules if tags.admits(rule.tags, stated) and not reach.exclusion_reason(rule, agents[agent])
        ]
        binding = [rule for rule, _ in overrides.standing(own, stated)]
        lacking = [rule for rule in binding if rule.id not in given[agent.pk]]
        missing = sum(not (rule.paths or tags.within(rule.tags, *tags.TRIGGERING)) for rule in lacking)
        found.append(Coverage(agent, seen, len(binding) - len(lacking), len(binding), missing))
    return found
