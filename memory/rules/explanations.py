"""The simulator's reasons why a rule was delivered, or was not."""

from collections.abc import Collection

from governance import tags
from governance.actors import Actor
from governance.models import Visibility
from memory.domain.scopes import Scoped, triggers_of
from memory.rules.reach import exclusion_reason
from openmemo.rules import globs
from openmemo.rules.matching import Situation, applies


def why_not(rule: Scoped, agent: Actor, situation: Situation) -> str:
    if reason := exclusion_reason(rule, agent):
        return reason
    for name in tags.RESTRICTING:
        wanted, given = tags.values(rule.tags, name), tags.values(situation.tags, name)
        if wanted and set(wanted).isdisjoint(given):
            return f"It is for the {name} {' or '.join(wanted)}, and this task names {' and '.join(given) or 'none'}."
    return "" if applies(rule, situation) else f"It waits for {' or '.join(sorted(triggers_of(rule)))}."


def why(rule: Scoped, agent: Actor, situation: Situation, detected: Collection[str]) -> str:
    def source(tag: str) -> str:
        from_key = agent.key and tag in agent.key.fixed_tags
        return " (on its key)" if from_key else " (detected in the task)" if tag in detected else ""

    met = [tag + source(tag) for tag in sorted(situation.tags.intersection(rule.tags))]
    met += [f"a file that matches {glob}" for glob in rule.paths if globs.matches([glob], situation.files)]
    reasons = [f"The task has {', and '.join(met)}."] if met else []
    if not triggers_of(rule):
        reasons.append("It has no triggers, so any task will do.")
    if rule.visibility == Visibility.RESTRICTED:
        reasons.append("The agent is in its audience.")
    return " ".join(reasons)
