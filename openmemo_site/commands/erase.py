import sys
from uuid import UUID

import click

from openmemo.cli import output
from openmemo_site.commands.session import operator_session


@click.command()
@click.argument("cell_id", type=click.UUID)
@click.option("--reason", required=True, help="Kept on the tombstone.")
@click.option("--text-stdin", is_flag=True, help="Erase only the text that stdin has, and keep the cell.")
@click.option("--yes", is_flag=True, help="It cannot be undone, so this is required.")
def erase(cell_id: UUID, reason: str, text_stdin: bool, yes: bool) -> None:
    """Remove a cell's text from all its versions and copies, for good."""
    text = sys.stdin.read().rstrip("\r\n") if text_stdin else ""
    if not yes or (text_stdin and not text):
        raise click.UsageError("Stdin is empty." if yes else "Erasing cannot be undone. Add --yes.")
    with operator_session() as actor:
        from memory.safety import erasure

        result = erasure.erase(actor=actor, cell_id=cell_id, reason=reason, text=text)
    cell_ids = ", ".join(str(cell.id) for cell in result.cells)
    output.say(f"Erased from {cell_ids}. Older backups and exports still have it.")
    if result.remains_in:
        output.warn(f"Text remains in its {' and '.join(result.remains_in).replace('_', ' ')}, which cannot be erased.")
    for url in result.elsewhere:
        output.warn(f"{url} holds it too.")
