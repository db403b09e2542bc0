import click

from openmemo.cli import output
from openmemo.cli.options import json_option
from openmemo_site.commands.session import operator_session, say_json


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@json_option
def maintain(dry_run: bool) -> None:
    """Run the lifecycle's jobs now. Exits 1 if one fails."""
    with operator_session() as actor:
        from memory.lifecycle import maintenance

        done = maintenance.maintain(actor=actor, dry_run=dry_run)
    if output.wants_json():
        say_json(done.present())
    else:
        rows = [
            [run.job, run.error or ", ".join(f"{n:,} {what}" for what, n in run.counts.items()) or "-"]
            for run in done.runs
        ]
        output.table(["JOB", "WOULD CHANGE" if dry_run else "CHANGED"], rows)
        if done.unfinished:
            output.say(f"More is left for: {'; '.join(done.unfinished)}.", err=True)
    raise click.exceptions.Exit(any(run.error for run in done.runs))
