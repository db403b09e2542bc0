import json
import sys

import click

from openmemo_site.commands.session import operator_session


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON for scripts.")
def verify(as_json: bool) -> None:
    """Check every cell's hash and chain of versions. Altered cells are withheld and queued, and the exit code is 1."""
    with operator_session():
        from memory.models import Cell
        from memory.safety import integrity

        count = Cell.objects.count()
        faults = list(integrity.verify(Cell.objects.all()))
    if as_json:
        found = [
            {"cell_id": str(each.cell.id), "altered": each.row_is_altered, "broken_version": each.broken_version}
            for each in faults
        ]
        click.echo(json.dumps({"cells": count, "faults": found}, indent=2))
    else:
        click.echo("\n".join([*map(str, faults), f"Cells checked: {count:,}. With faults: {len(faults):,}."]))
    sys.exit(1 if faults else 0)
