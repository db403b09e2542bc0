from typing import Any

import click

from openmemo.cli import output
from openmemo.cli.options import for_end_user, tags_option
from openmemo.memory import Memory


@click.command("list")
@click.option("--collection")
@click.option("--scene")
@tags_option
@click.option("--mandatory/--no-mandatory", default=None, help="Only rules, or only the rest.")
@click.option("--status", help="For a person: such as held, deleted or all.")
@click.option("--limit", type=click.IntRange(1))
@for_end_user
def list_command(memory: Memory, **filters: Any) -> None:
    """List entries of every project, in the order written."""
    output.cells(memory.list(**filters))


@click.command("history")
@click.argument("cell_id", metavar="ID")
@for_end_user
def history_command(memory: Memory, cell_id: str) -> None:
    """Show an entry's versions, oldest first."""
    versions = memory.history(cell_id)
    if output.wants_json():
        return output.as_json(versions)
    rows: list[list[object]] = []
    for version in versions:
        when, reason = version["created_at"][:16].replace("T", " "), version["reason"] or "-"
        rows.append([version["version"], when, version["actor"], version["change"], reason, version["content"]])
    output.table(["VERSION", "WHEN (UTC)", "WHO", "CHANGE", "REASON", "CONTENT"], rows)


@click.command("stats")
@for_end_user
def stats_command(memory: Memory) -> None:
    """Count what you can read, and what waits for review."""
    counts = memory.stats()
    if output.wants_json():
        return output.as_json(counts)
    totals = ("cells", "rules", "scenes", "unresolved_conflicts", "open_reviews")
    rows = [[name.replace("_", " "), counts[name]] for name in totals]
    output.table(["WHAT", "COUNT"], rows + [[f"in {name}", count] for name, count in counts["collections"].items()])
