"""The multilingual judge, on a rule book in each of three languages and on conflicts with its rules."""

import json
from typing import Any

import click

from bench.harness import Api, Timer, serving, table
from bench.judge import held_in_turn, lines, share


def measure(book: dict[str, Any]) -> list[object]:
    with serving(None, OPENMEMO_MULTILINGUAL="on") as server:
        held, api, timer, found = held_in_turn(server, book["rules"]), Api(server), Timer(), []
        for case in book["conflicts"]:
            conflicts = timer(api.post, "cells", content=case["text"], mandatory=True).get("conflicts", [])
            found.append(book["rules"][case["rule"]] in [rule["content"] for rule in conflicts])
    return [book["language"], share(found), share(held), timer]


@click.command(help=__doc__)
@click.argument("name", default="test", type=click.Choice(["test", "tuning"]))
def main(name: str) -> None:
    books = map(json.loads, lines(f"languages/{name}.jsonl"))
    table(["Language", "Conflicts found", "Clean book held", "Check"], map(measure, books))


if __name__ == "__main__":
    main()
