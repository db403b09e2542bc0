"""The demo agents at work: what they were given, a handoff, and a flag."""

from governance import triage
from governance.models import Review
from memory import handoffs
from memory.cells.writes import Draft
from memory.context import receipts
from memory.context.budget import cells_of
from memory.context.held import Held, mark_of
from memory.context.prompt_block import assemble
from memory.reviews.flags import flag_cell
from openmemo_site.demo.team import Team, cell_of, write

HANDOFF = {
    "progress": ["The invoice export is merged, and its migration passes on a copy of staging."],
    "decisions": ["The old export stays for one release, since two customers still call it."],
    "references": ["billing/exports/invoices.py", "billing/migrations/0042_invoice_exports.py"],
    "next_steps": ["Deploy to staging.", "Compare one day's totals with the old export."],
}


def load(team: Team) -> None:
    handoffs.hand_off(actor=team.coder, parts=HANDOFF, draft=Draft({}), destination="deploy-bot", run="invoice-export")
    outdated = cell_of(write(team.platform, "Release notes are drafted in the team wiki."))
    flag_cell(actor=team.coder, cell_id=outdated.id, reason="The wiki is archived. Its front page points to docs/.")
    for agent, host, session, task in [
        (team.coder, "claude-code", "invoice-export", "Write the migration for the invoice export, and test it"),
        (team.deployer, "mcp", "release-214", "Deploy the billing service to staging"),
    ]:
        context = assemble(agent, text=task, given=["project:billing"])
        earlier = assemble(agent, budget=0).rules if host == "claude-code" else []  # When its session began.
        given, held = cells_of(context.memories), Held(earlier=list(map(mark_of, earlier)))
        receipts.record(
            agent.in_session(session), "context", given, context.rules, host=host, held=held, context=context.tags
        )
    write(team.deployer.in_session("release-214"), "The billing service is on staging, at build 5812.")
    waiting = Review.objects.open().filter(kind="proposal").earliest("created_at")
    triage.assign(actor=team.platform, review_id=waiting.id, to="security-lead")
    triage.comment(
        actor=team.platform, review_id=waiting.id, text="A backup takes four minutes. Is that worth the risk?"
    )
