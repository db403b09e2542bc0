"""Turns through each integration that builds a prompt, while rules are edited and the server goes away."""

import logging
import os
import random
import re
import tempfile
from collections import Counter, defaultdict
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import click

from bench import integrations
from bench.harness import Api, Timer, serving, table
from bench.rule_loader import load_rules
from bench.texts import texts

PROJECTS = ["shop", "blog", "ledger", "mobile"]
# A tag, and words that a person might use for it.
TOPICS = {
    "skill:deploy": "roll out the new version",
    "skill:test": "get pytest passing",
    "skill:review": "look over this pull request",
    "skill:debug": "explain this traceback",
    "skill:refactor": "restructure the module",
    "skill:git": "rebase my work",
    "skill:docs": "update the readme",
    "skill:migrate": "backfill the new column",
    "domain:infra": "resize the Kubernetes cluster",
    "domain:ci": "speed up GitHub Actions",
    "domain:database": "tune PostgreSQL",
    "domain:security": "rotate the password",
    "domain:frontend": "fix the CSS",
    **{f"situation:{name}": f"help with the {name}" for name in ("audit", "refund", "outage", "launch", "holiday")},
}
TOPICS_IN_A_TURN = {0: 15, 1: 50, 2: 25, 3: 8, 6: 2}  # And how often.
RULE_LINE = re.compile(r"^- (?:\[critical\] )?(R\d+: .*)$", re.M)


@dataclass
class Rule:
    content: str
    project: str | None
    topic: str | None

    @property
    def tags(self) -> list[str]:
        return [tag for tag in (self.project and f"project:{self.project}", self.topic) if tag]


class Book:
    """The benchmark's own account of the rules, which owes nothing to the product's matching."""

    def __init__(self, size: int, chance: random.Random) -> None:
        self.chance, self.wording = chance, enumerate(texts(size * 2))
        self.rules = [self.new_rule() for _ in range(size)]

    def new_rule(self) -> Rule:
        project = self.chance.choice([None, *PROJECTS])
        topic = None if self.chance.random() < 0.04 else self.chance.choice(list(TOPICS))
        return Rule("R{}: {}".format(*next(self.wording)), project, topic)

    def applying(self, topics: list[str]) -> list[Rule]:
        return [rule for rule in self.rules if rule.project in (None, "shop") and rule.topic in (None, *topics)]

    def change(self, person: Api, topics: list[str]) -> None:
        """Reword, delete or add a rule that this very turn needs."""
        rule, new = self.chance.choice(self.applying(topics)), self.new_rule()
        page = person.client.get("cells", params={"tag": rule.tags, "limit": 500}).json()
        while not (cell := next((row for row in page["results"] if row["content"] == rule.content), None)):
            page = person.client.get(page["next"]).json()
        if (how := self.chance.choice(["reword", "delete", "add"])) == "delete":
            person.client.delete(f"cells/{cell['id']}").raise_for_status()
            self.rules.remove(rule)
            return
        if how == "add":
            done = person.post("cells", content=new.content, tags=cell["tags"], mandatory=True)
            self.rules.append(Rule(new.content, rule.project, rule.topic))
        else:
            edit = {"content": new.content, "version": cell["version"]}
            done = person.client.patch(f"cells/{cell['id']}", json=edit).raise_for_status().json()
            rule.content = new.content
        if done["outcome"] in ("held", "quarantined"):
            review = person.client.get(f"reviews/{done['review_id']}").json()
            person.post(f"reviews/{review['id']}/decide", action="keep_both", token=review["token"])


@click.command(help=__doc__)
@click.option("--turns", default=200, show_default=True, type=click.IntRange(20))
@click.option("--rules", default=500, show_default=True, type=click.IntRange(200))
def main(turns: int, rules: int) -> None:
    logging.getLogger("openmemo").addHandler(logging.NullHandler())
    chance, outage = random.Random(0), range(turns * 6 // 10, turns * 7 // 10)
    book = Book(rules, chance)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    timers: dict[str, Timer] = defaultdict(Timer)
    with serving() as server, tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path(".openmemo.toml").write_text('project = "shop"')
        priorities = ["critical", "high", *["medium"] * 8]
        load_rules(
            server, [{"content": r.content, "tags": r.tags, "priority": chance.choice(priorities)} for r in book.rules]
        )
        server.command("user", "create", "lead", "--role", "reviewer", "--password-stdin", stdin=os.urandom(9).hex())
        person = Api(server, server.key("--user", "lead"))
        os.environ |= {"OPENMEMO_URL": server.url, "OPENMEMO_API_KEY": server.key("--agent", "coder")}

        def at_home(name: str) -> str:
            """Each has its own copy of the rules."""
            os.environ["OPENMEMO_HOME"] = str(Path(folder, name))
            return name

        with integrations.openclaw(Path(at_home("OpenClaw")).absolute()) as send:
            drivers = {
                "Claude Code": integrations.claude_code(),
                "Hermes": integrations.hermes(),
                "OpenClaw": lambda message: send("before_prompt_build", {"prompt": message})["prependSystemContext"],
                at_home("LangChain agent"): integrations.langchain_agent(project="shop"),
                at_home("LangChain chain"): integrations.langchain_chain(project="shop"),
                at_home("AutoGen"): integrations.autogen(project="shop"),
            }
            identical = 0
            for turn in range(turns):
                [count] = chance.choices(list(TOPICS_IN_A_TURN), list(TOPICS_IN_A_TURN.values()))
                topics = chance.sample(list(TOPICS), count)
                if turn in (outage.start, outage.stop):
                    server.stop() if turn in outage else server.start()
                if turn % 5 == 2 and turn not in outage:
                    book.change(person, topics)
                message = "Please " + (", then ".join(TOPICS[topic] for topic in topics) or "carry on") + "."
                due, standing = ({rule.content for rule in group} for group in (book.applying(topics), book.rules))
                texts_given = set()
                for name, driver in drivers.items():
                    at_home(name)
                    given = set(RULE_LINE.findall(prompt := timers[name](driver, message)))
                    texts_given.add(frozenset(given & due))
                    counts[name].update(
                        due=len(due),
                        hits=len(given & due),
                        outdated=len(given - standing),
                        others=len(given - due),
                        silent=bool(due - given) and "do not fit" not in prompt,
                        announced=turn in outage and "may be stale" in prompt,
                        false_alarms=turn not in outage and "may be stale" in prompt,
                    )
                identical += len(texts_given) == 1
    heads = [
        "",
        "Delivered",
        "Silent misses",
        "Outdated",
        "Outage announced",
        "False alarms",
        "Others a turn",
        "A turn",
    ]
    rows = [
        [
            name,
            f"{c['hits']}/{c['due']}",
            c["silent"],
            c["outdated"],
            f"{c['announced']}/{len(outage)}",
            c["false_alarms"],
            f"{c['others'] / turns:.0f}",
            timers[name],
        ]
        for name, c in counts.items()
    ]
    table(heads, rows)
    print(f"The applicable rules had identical text in all of them on {identical}/{turns} turns.")


if __name__ == "__main__":
    main()
