import json
from typing import TYPE_CHECKING, Any

import click

from openmemo.cli import output
from openmemo.cli.options import json_option
from openmemo_site.commands.session import operator_session, say_json

if TYPE_CHECKING:
    from memory.snapshots.services import Changes

SHOWN = 200


@click.group()
def snapshot() -> None:
    """Mark how cells, beliefs and the constitution stand, compare with that, and go back to it."""


@snapshot.command()
@click.option("--label", required=True)
def commit(label: str) -> None:
    """Take a snapshot, and print its id."""
    with operator_session() as actor:
        from memory.snapshots import services

        click.echo(services.commit(actor=actor, label=label).id)


@snapshot.command()
@json_option
def log() -> None:
    """List the snapshots, newest first."""
    with operator_session():
        from memory.models import Snapshot
        from memory.snapshots import services

        _say_snapshots(found := list(map(services.present, Snapshot.objects.select_related("actor"))), found)


@snapshot.command()
@click.argument("name", metavar="ID")
@json_option
def show(name: str) -> None:
    """Print what a snapshot covers. ID may be the start of one, or a label."""
    with operator_session() as actor:
        from memory.snapshots import services

        _say_snapshots([found := services.present(services.find(actor, name))], found)


@snapshot.command()
@click.argument("old", metavar="ID")
@click.argument("new", metavar="[ID]", required=False)
@json_option
def diff(old: str, new: str | None) -> None:
    """Print what changed from one snapshot to another, or to the present."""
    with operator_session() as actor:
        from memory.snapshots import services

        changes = services.diff(services.find(actor, old), services.find(actor, new) if new else None)
        _say_changes(changes)


@snapshot.command()
@click.argument("name", metavar="ID")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only preview.")
@json_option
def restore(name: str, yes: bool, dry_run: bool) -> None:
    """Go back to a snapshot. Another is taken first, which undoes this."""
    with operator_session() as actor:
        from memory.snapshots import services

        found, token = services.find(actor, name), None
        if dry_run or not yes:
            token = (plan := services.preview(found)).token
            _say_changes(plan)
            if dry_run or not plan.found:
                return
            click.confirm("Restore?", abort=True, err=True)
        before, done = services.restore(actor=actor, snapshot=found, token=token)
        if output.wants_json():
            say_json(done.present() | {"undo": before.id})
        elif yes:
            _say_changes(done)
        output.say(f"Restored. To undo that: openmemo snapshot restore {before.id}", err=True)


def _say_snapshots(snapshots: list[dict[str, Any]], as_json: object) -> None:
    if output.wants_json():
        return say_json(as_json)
    rows = [
        [
            entry["id"],
            f"{entry['created_at']:%Y-%m-%d %H:%M}",
            entry["actor"],
            *map(entry["counts"].get, ("cells", "beliefs")),
            entry["constitution"],
            entry["label"],
        ]
        for entry in snapshots
    ]
    headings = ["ID", "TAKEN (UTC)", "BY", "CELLS", "BELIEFS", "CONSTITUTION", "LABEL"]
    output.table(headings, rows, "There is no snapshot yet.")


def _say_changes(changes: "Changes") -> None:
    from governance.secret_detection import masked

    if output.wants_json():
        return say_json(changes.present())
    for change in changes.found[:SHOWN]:
        title = " ".join(change.title.split())
        output.say(f"{'skipped' if change.skipped else change.what} {change.kind} {change.id or ''}  {title}")
        for name, pair in () if change.skipped else change.fields.items():
            old, new = (masked(json.dumps(value, ensure_ascii=False, default=str)) for value in pair)
            output.say(f"    {name}: {old} -> {new}")
        if change.skipped:
            output.say(f"    {change.skipped}")
    more = " --json lists them all." if len(changes.found) > SHOWN else ""
    counts = ", ".join(f"{count:,} {what}" for what, count in changes.counts.items())
    output.say(f"{counts}.{more}" if changes.found else "Nothing differs.")
