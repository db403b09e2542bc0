"""The time of /context as the rule book grows tenfold, with the same 20 rules applying."""

import random
from typing import Any

import click

from bench.harness import Api, Timer, run_sql, serving, table
from bench.rule_loader import load_rules
from bench.texts import question_about, texts

APPLYING = 20
MEMORIES = 500


def rule(number: int, content: str) -> dict[str, Any]:
    """The others miss in three ways: by project, by trigger, and by agent."""
    misses = [[f"project:p{number % 97}", "skill:deploy"], [f"skill:s{number % 389}x"], [f"agent:a{number % 53}"]]
    return {"content": content, "tags": ["project:ours", "skill:deploy"] if number < APPLYING else misses[number % 3]}


@click.command(help=__doc__)
@click.option("--rules", default=10_000, show_default=True, type=click.IntRange(10 * APPLYING))
def main(rules: int) -> None:
    contents, rows, stored = texts(rules + MEMORIES), [], 0
    with serving() as server:
        api = Api(server)
        api.write_all([{"content": content} for content in contents[-MEMORIES:]])
        for size in (rules // 10, rules):
            load_rules(server, [rule(number, contents[number]) for number in range(stored, size)])
            stored = size
            run_sql(server, "VACUUM ANALYZE")
            by_tags, by_text, chance = Timer(), Timer(), random.Random(0)
            for memory in contents[-300:]:
                replies = [
                    by_tags(api.post, "context", tags={"project": ["ours"], "skill": ["deploy"]}),
                    by_text(
                        api.post, "context", tags={"project": ["ours"]}, text=f"Deploy {question_about(memory, chance)}"
                    ),
                ]
                assert [len(reply["rules"]) for reply in replies] == [APPLYING] * 2
            rows.append([f"{size:,}", by_tags, by_text])
    table(["Rules", "By tags", "With a text"], rows)


if __name__ == "__main__":
    main()
