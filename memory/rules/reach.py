"""Which agents a rule binds, and what a change to it would do to their blocks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from governance import tags
from governance.actors import Actor
from governance.models import Agent, Key, Visibility
from memory.domain.scopes import Scoped, triggers_of
from memory.domain.state import CellState
from memory.domain.token_count import count_tokens
from memory.models import Cell
from memory.rules.delivery import stated_tags
from openmemo.rules.matching import Situation, applies
from openmemo.rules.outline import own_text

ALWAYS, SOMETIMES = "always", "sometimes"
MOST_AGENTS = 2000


def readers() -> list[Actor]:
    """Each active agent, with the limits of its newest key."""
    agents = list(Agent.objects.filter(is_active=True)[:MOST_AGENTS])
    keys = Key.objects.filter(kind=Key.Kind.AGENT, revoked_at=None).order_by("created_at")
    newest = {key.principal_id: key for key in keys if key.state == "active"}
    return [Actor(agent, key=newest.get(agent.pk)) for agent in agents]


def exclusion_reason(rule: Scoped, agent: Actor) -> str:
    """Why it reaches this agent in no context at all, if it does not."""
    named, projects = tags.values(rule.tags, "agent"), tags.values(rule.tags, "project")
    if rule.visibility == Visibility.RESTRICTED and set(agent.grants("audience")).isdisjoint(rule.tags):
        return f"It is restricted to {' and '.join(tags.values(rule.tags, 'audience'))}."
    if named and agent.principal.handle not in named:
        return f"It is for the agent {' or '.join(named)}."
    if projects and agent.projects and set(projects).isdisjoint(agent.projects):
        return f"It is for the project {' or '.join(projects)}, which the agent's key does not reach."
    return ""


def binds(rule: Scoped, agent: Actor) -> str:
    if exclusion_reason(rule, agent):
        return ""
    return ALWAYS if applies(rule, Situation(frozenset(stated_tags(agent, ())))) else SOMETIMES


def cost(rule: Cell | CellState) -> int:
    """Tokens, as a line of the block."""
    return count_tokens(f"- {'[critical] ' if rule.priority == 'critical' else ''}{own_text(rule)}\n")


class Line(NamedTuple):
    sign: str
    text: str
    tokens: int
    when: str
    only_if_replaced: bool = False


@dataclass
class Impact:
    """Agents whose blocks change in the same way."""

    lines: tuple[Line, ...]
    agents: list[Actor] = field(default_factory=list)

    @property
    def changes_nothing(self) -> bool:
        return len(self.lines) == 2 and self.lines[0]._replace(sign="+") == self.lines[1]


def impact(
    new: CellState | None, old: CellState | None, rivals: Sequence[Cell] = (), overridden: Sequence[Cell] = ()
) -> list[Impact]:
    """`rivals` would go altogether, and the `overridden` only where the new rule holds."""
    changes = [("-", old, False), *(("-", rule.state, True) for rule in rivals), ("+", new, False)]
    found: dict[tuple[Line, ...], list[Actor]] = defaultdict(list)
    for agent in readers():
        lines = [
            Line(sign, state.content, cost(state), _when_for(state, agent), replaced)
            for sign, state, replaced in changes
            if state and state.in_force and binds(state, agent)
        ]
        if new and binds(new, agent):
            set_aside = (rule for rule in overridden if binds(rule, agent))
            lines[:0] = [Line("-", rule.content, cost(rule), _when_for(new, agent), True) for rule in set_aside]
        found[tuple(lines)].append(agent)
    return [Impact(lines, agents) for lines, agents in sorted(found.items(), key=lambda item: -len(item[1])) if lines]


def _when_for(rule: CellState, agent: Actor) -> str:
    if binds(rule, agent) == ALWAYS:
        return "on every task"
    stated = stated_tags(agent, ())
    groups = [tags.within(rule.tags, name) for name in tags.RESTRICTING] + [triggers_of(rule)]
    return "with " + ", and ".join(" or ".join(sorted(group)) for group in groups if group and not group & stated)
