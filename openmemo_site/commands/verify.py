import json
import sys

import click

from openmemo_site.commands.session import operator_session


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON for scripts.")
def verify(as_json: bool) -> None:
    """Check the history of every cell and belief. Altered cells are withheld and queued, and the exit code is 1."""
    with operator_session():
        from beliefs.integrity import verify as verify_beliefs
        from memory.models import Cell
        from memory.storage import integrity

        count = Cell.objects.count()
        faults = list(integrity.verify(Cell.objects.all()))
        of_beliefs = {str(belief.id): fault for belief, fault in verify_beliefs()}
    if as_json:
        found = [
            {"cell_id": str(fault.cell.id), "altered": fault.row_is_altered, "broken_version": fault.broken_version}
            for fault in faults
        ]
        click.echo(json.dumps({"cells": count, "faults": found, "belief_faults": of_beliefs}, indent=2))
    else:
        lines = [*map(str, faults), *(f"Belief {name}: {fault}." for name, fault in of_beliefs.items())]
        click.echo("\n".join([*lines, f"Cells checked: {count:,}. Faults, in cells and beliefs: {len(lines):,}."]))
    sys.exit(1 if faults or of_beliefs else 0)
