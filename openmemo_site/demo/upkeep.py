"""Memory that has been in use for a while: outcomes, a playbook, a rule that is due, and snapshots."""

from datetime import timedelta

from django.utils import timezone

from governance import schedules
from memory import jobs
from memory.cells.edits import edit_cell
from memory.lifecycle import feedback
from memory.snapshots import services
from openmemo_site.demo.team import Team, cell_of, decide, write

ROLLBACK = ["Pause the rollout", "Redeploy the last good image", "Check the error rate for five minutes"]


def load(team: Team) -> None:
    warm_up = cell_of(write(team.deployer, "The search cache needs two minutes to warm up after a restart."))
    for session, outcome in [("release-211", "success"), ("release-212", "success"), ("release-213", "failure")]:
        agent = team.deployer.in_session(session)
        feedback.report(
            actor=agent, outcome=outcome, cell_ids=[warm_up.id], task="Roll back a bad release", steps=ROLLBACK
        )
    services.commit(actor=team.platform, label="Before the sale")
    edit_cell(actor=team.deployer, cell_id=warm_up.id, changes={"content": warm_up.content.replace("two", "five")})
    ends = timezone.now() + timedelta(days=3)
    freeze = write(
        team.security,
        "Keep the sale's banner switched on.",
        "project:storefront",
        "domain:frontend",
        mandatory=True,
        expires_at=ends,
    )
    decide(team.security, freeze, "approve", "keep_both")
    for job in (jobs.DUE, jobs.USE, jobs.TEND, jobs.SUMMARISE):
        schedules.run_to_the_end(job)
