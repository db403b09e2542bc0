from dataclasses import dataclass
from typing import Any

from governance import agents, enrolment, keys, people, reviews
from governance.actors import Actor
from governance.decisions import Decision
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.models import Cell


@dataclass(frozen=True)
class Team:
    """The people have no passwords, and the keys' secrets are thrown away, so nobody can act as them."""

    platform: Actor
    security: Actor
    deployer: Actor
    coder: Actor
    support: Actor
    analyst: Actor
    laptop: Actor  # The agent that a member enrolled.

    @classmethod
    def create(cls) -> "Team":
        operator = Actor.operator()

        def person(name: str) -> Actor:
            return Actor.of(people.create_person(actor=operator, name=name, role="reviewer", password=None))

        def agent(name: str, description: str, **options: Any) -> Actor:
            agents.create_agent(actor=operator, name=name, description=description)
            return keys.actor_for(keys.create_key(actor=operator, agent_name=name, **options)[0], None)

        member = Actor.of(people.create_person(actor=operator, name="shop-engineer", role="member", password=None))
        enrolled, _ = enrolment.enrol(enrolment.invite(actor=member, agent_name="shop-laptop"), "A laptop")
        return cls(
            person("platform-lead"),
            person("security-lead"),
            agent("deploy-bot", "Ships releases.", label="CI runner", fixed_tags=["skill:deploy"]),
            agent("coding-agent", "Writes and reviews code.", label="Developer laptops"),
            agent("support-agent", "Answers customers.", label="Help desk", projects=["storefront"]),
            agent("data-analyst", "Builds reports.", label="Notebooks"),
            keys.actor_for(enrolled, None),
        )


def write(actor: Actor, content: str, *tags: str, reason: str = "", **fields: Any) -> Outcome:
    return write_cell(actor=actor, draft=Draft({"content": content, "tags": tags, **fields}, reason))


def cell_of(outcome: Outcome) -> Cell:
    assert outcome.cell
    return Cell.objects.get(pk=outcome.cell.pk)


def decide(reviewer: Actor, outcome: Outcome, *preferred: str, note: str = "") -> None:
    """Take the first of the `preferred` actions that is offered. Without a judge, more rules are held."""
    if outcome.review_id:
        display = reviews.close_if_moot_and_show(reviews.get_review(reviewer, outcome.review_id))
        action = next(name for name in preferred if name in [offered.name for offered in display.actions])
        reviews.decide(review_id=outcome.review_id, decision=Decision(reviewer, action, display.token, note))
