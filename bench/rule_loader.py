"""Put the rules on standard input in force without the judge, which would take hours over a large book."""

import json
import subprocess
import sys
from typing import Any

from bench.server import Server


def load_rules(server: Server, rules: list[dict[str, Any]]) -> None:
    command = [sys.executable, "-m", "bench.rule_loader"]
    subprocess.run(command, input=json.dumps(rules), text=True, env=server.environment, check=True)


def put_in_force(actor: Any, rules: list[dict[str, Any]]) -> None:
    from django.db import transaction

    from memory.cells import store
    from memory.domain.state import CellState
    from memory.models import Cell
    from memory.storage.index import embed_ahead

    states = [CellState.new(rule | {"mandatory": True}, "shared") for rule in rules]
    for start in range(0, len(states), 500):
        batch = states[start : start + 500]
        embedded = embed_ahead([state.content for state in batch])
        with transaction.atomic():
            steps = [store.Step(actor, Cell(owner=actor.principal), state, "created") for state in batch]
            store.create(steps, embedded)


if __name__ == "__main__":
    from openmemo_site.commands.session import operator_session

    with operator_session() as operator:
        put_in_force(operator, json.load(sys.stdin))
