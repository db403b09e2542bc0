"""A project that is synced from git, and whose file has fallen behind a reviewer's edit."""

from django.utils import timezone

from governance import keys, schedules
from governance.actors import Actor
from memory import jobs
from memory.cells import edits
from memory.instructions import syncs
from memory.models import Cell
from openmemo_site.demo.team import Team

FILE = "# Invoices\n\n- Number invoices without gaps.\n- Keep each invoice for six years.\n"
COMMIT = "9f3c1a7be0d24c58a6b1e7f4d3c2b1a098765432"


def load(team: Team) -> None:
    key = keys.create_key(actor=Actor.operator(), sync="billing")[0]
    source = syncs.Commit(COMMIT, team.platform.principal.name, timezone.now(), [])
    syncs.start(actor=keys.actor_for(key, None), files={"AGENTS.md": FILE}, source=source)
    schedules.run_to_the_end(jobs.IMPORT)
    rule = Cell.objects.get(content__contains="for six years")
    longer = {"content": rule.content.replace("six", "ten")}
    edits.edit_cell(actor=team.platform, cell_id=rule.id, changes=longer, reason="German tax law asks for ten.")
