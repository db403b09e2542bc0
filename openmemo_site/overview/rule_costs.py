from collections import Counter
from typing import Any

from memory.models import Cell
from memory.rules import reach

LISTED = 8


def by_agent(budget: int) -> list[dict[str, Any]]:
    """For the agents with most: the tokens of rules on every task, and if every rule that could apply did."""
    rules = [(rule, reach.cost(rule)) for rule in Cell.objects.in_force()]
    rows: list[dict[str, Any]] = []
    for agent in reach.readers()[:200]:
        tokens: Counter[str] = Counter()
        for rule, cost in rules:
            tokens[reach.binds(rule, agent)] += cost
        always = tokens[reach.ALWAYS]
        rows.append({"agent": agent.principal, "always": always, "most": always + tokens[reach.SOMETIMES]})
    rows = sorted(rows, key=lambda row: (-row["most"], -row["always"]))[:LISTED]
    longest = max([row["most"] for row in rows], default=0) or 1
    return [
        row
        | {f"{name}_share": 100 * row[name] / longest for name in ("always", "most")}
        | {"over": row["most"] > budget}
        for row in rows
    ]
