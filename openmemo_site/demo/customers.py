"""The shop's customers, as the support agent remembers them."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from governance import end_users
from memory.contradictions import checks
from memory.inference.errors import ModelUnavailable
from openmemo_site.demo.team import Team, cell_of, write

NOTES = {
    "customer-1041": [
        (400, "Lives in Porto."),
        (380, "Is on the Basic plan."),
        (300, "Is allergic to nickel."),
        (120, "Moved to Ghent."),
        (60, "Is allergic to latex."),
        (9, "Upgraded to the Plus plan."),
    ],
    "customer-2207": [(90, "Wants to be called by phone."), (4, "No longer wants calls, only email.")],
    "customer-3350": [(30, "Has parcels left at the corner shop.")],
}


def load(team: Team) -> None:
    for user_id, notes in NOTES.items():
        agent = end_users.serving(team.support, user_id)
        for days, content in notes:
            written = write(agent, content, observed_at=timezone.now() - timedelta(days=days))
            with suppress(ModelUnavailable):  # The worker would come to it a moment later.
                checks.check(cell_of(written), auditing=False)
