"""Two weeks of ordinary work: contexts, notes, and proposals that were decided."""

from django.utils import timezone

from governance.actors import Actor
from memory.context import receipts
from memory.context.budget import cells_of
from memory.context.prompt_block import assemble
from memory.models import Receipt
from openmemo_site.demo.clock import days_ago
from openmemo_site.demo.team import Team, decide, write

# By how many days ago they were written.
NOTES = {
    13: ["Invoice PDFs are rendered by the worker, with WeasyPrint.", "Tax rates live in billing/rates.toml."],
    11: ["The payment provider's sandbox resets every night."],
    10: ["Credit notes reuse the invoice template.", "Dunning emails go out from the scheduler."],
    8: ["The statement job is scheduled in billing/tasks.py."],
    7: ["The ledger tests need the frozen-clock fixture.", "Webhooks from the bank are signed with Ed25519."],
    6: ["Feature flags are read once, when a worker starts."],
    4: ["CSV exports are streamed, since some customers have a million rows."],
    3: ["Proration is worked out in billing/plans.py.", "Trial accounts have no payment method on file."],
    1: ["The changelog is built from pull request titles."],
}
PROPOSALS = {
    11: ("Name every migration after what it changes.", "approve"),
    8: ("Squash each branch when it is merged.", "approve"),
    6: ("Add a TODO comment wherever a test is missing.", "reject"),
    3: ("Link the ticket in every pull request's description.", "approve"),
}


def load(team: Team) -> None:
    for day in range(13, 0, -1):
        with days_ago(day):
            for turn in range(1 + day * 5 % 4):
                _ask(team.coder.in_session(f"day-{day}"), "claude-code", "billing", "test" if turn else "review")
            _ask(team.deployer.in_session(f"release-{200 + day}"), "mcp", "billing", "deploy")
            _ask(team.support if day % 2 else team.laptop, "langchain" if day % 2 else "codex", "storefront", "debug")
            for note in NOTES.get(day, ()):
                write(team.coder.in_session(f"day-{day}"), note, "project:billing")
            if day in PROPOSALS:
                text, action = PROPOSALS[day]
                proposal = write(team.coder, text, "skill:review", mandatory=True)
                decide(team.platform, proposal, action, "keep_both")


def _ask(agent: Actor, host: str, project: str, skill: str) -> None:
    context = assemble(agent, given=[f"project:{project}", f"skill:{skill}"], budget=400)
    given = cells_of(context.memories)
    receipt = receipts.record(agent, "context", given, context.rules, host=host, context=context.tags)
    Receipt.objects.filter(pk__in=[receipt]).update(created_at=timezone.now())  # The database dated it.
