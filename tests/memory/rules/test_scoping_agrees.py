"""Delivery, the client's copy of the rule book and the dashboard's explanations must choose the same rules."""

import random

from bench.rule_loader import put_in_force
from governance import groups
from governance.actors import Actor
from memory.models import Cell
from memory.rules import explanations, reach
from memory.rules.delivery import deliver, stated_tags
from openmemo.rulebook import Book, Rule
from openmemo.rules import globs
from openmemo.rules.matching import Situation
from tests.cast import Caller

OF_CONTEXTS = ["project:a", "project:b", "init:x", "skill:deploy", "skill:test", "domain:data"]
OF_RULES = [*OF_CONTEXTS, "agent:plain", "agent:limited"]
AUDIENCES = [[], [], ["audience:plain"], ["audience:crew"], ["audience:fixed", "audience:limited"]]


def random_rule(chance, number):
    audience = chance.choice(AUDIENCES)
    return {
        "content": f"Rule {number}",
        "tags": chance.sample(OF_RULES, chance.randrange(4)) + audience,
        "paths": chance.choice([[], [], ["infra/**"], ["*.py"]]),
        "visibility": "restricted" if audience else "shared",
    }


def copy_of_the_book(caller):
    copy = caller.get("rulebook")
    rules = [Rule.of(rule) for rule in copy["rules"] + copy["own_rules"]]
    return Book(rules, copy["vocabulary"], copy["tags"], copy["projects"], copy["revision"], 0, whole=True)


def test_all_three_choose_the_same_rules(store):
    chance = random.Random(0)
    callers = [
        Caller.agent("plain"),
        Caller.agent("limited", projects=["a"]),
        Caller.agent("fixed", fixed_tags=["skill:test", "project:b"]),
    ]
    groups.set_members(actor=Actor.operator(), name="crew", members=["limited"])
    put_in_force(Actor.operator(), [random_rule(chance, number) for number in range(150)])
    rules, answers = list(Cell.objects.all()), set()
    for caller in callers:
        caller.key.principal.refresh_from_db()
        agent, book = caller.actor, copy_of_the_book(caller)
        allowed = [tag for tag in OF_CONTEXTS if not (agent.projects and tag == "project:b")]
        for _ in range(40):
            given = chance.sample(allowed, chance.randrange(4))
            files = chance.sample(["infra/main.tf", "app/main.py", "notes.md"], chance.randrange(3))
            delivered = {rule.content for rule in deliver(agent, given=given, files=files).rules}
            situation = Situation(frozenset(stated_tags(agent, given)), frozenset(globs.spellings(files)))
            assert {rule.content for rule in book.match("", files, given)[0]} == delivered
            assert {rule.content for rule in rules if not explanations.why_not(rule, agent, situation)} == delivered
            binding = {rule.content: reach.binds(rule, agent) for rule in rules}
            assert all(binding[content] for content in delivered)
            assert delivered >= {content for content, when in binding.items() if when == reach.ALWAYS}
            answers.add(frozenset(delivered))
    assert len(answers) > 50
