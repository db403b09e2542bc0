"""Who owns what in the demo, an exception that was granted, and one that waits."""

from datetime import timedelta

from django.utils import timezone

from governance import ownership
from governance.actors import Actor
from memory.cells import edits
from memory.models import Cell
from openmemo_site.demo.clock import days_ago
from openmemo_site.demo.team import Team, decide, write


def _rule(words: str) -> Cell:
    return Cell.objects.in_force().get(content__contains=words)


def load(team: Team) -> None:
    with days_ago(4):
        for project, owner in (("billing", team.platform), ("storefront", team.security)):
            ownership.set_owners(actor=Actor.operator(), project=project, names=[owner.principal.name])
        secrets, announcing = _rule("Never put secrets"), _rule("Announce every")
        owners = {"owners": [team.security.principal.name]}
        edits.edit_cell(actor=team.security, cell_id=secrets.id, changes=owners, reason="Security answers for this.")
        quiet = write(
            team.deployer,
            "Do not announce production deploys in #ops.",
            "project:billing",
            "skill:deploy",
            mandatory=True,
            overrides=[announcing.id],
            expires_at=timezone.now() + timedelta(days=45),
            reason="While invoices are being migrated, billing ships twenty times a day.",
        )
        decide(team.platform, quiet, "override", "keep_both")
    sooner = {"content": "Announce every production deploy in #ops ten minutes before it starts."}
    edited = edits.edit_cell(actor=team.platform, cell_id=announcing.id, changes=sooner, reason="Support asked for it.")
    decide(team.platform, edited, "keep_both", "approve")
    write(
        team.laptop,
        "Install Python packages with pip.",
        "project:storefront",
        "domain:python",
        paths=["legacy/**"],
        mandatory=True,
        overrides=[_rule("use uv").id],
        reason="The legacy importer runs on Python 3.6, which uv cannot manage.",
    )
