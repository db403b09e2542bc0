import sys
from pathlib import Path
from typing import IO

import click

from openmemo.cli import output
from openmemo.cli.options import json_option
from openmemo_site.backups import atomic_write
from openmemo_site.commands.session import operator_session, say_json


@click.command()
@click.argument("path", metavar="[FILE]", default="-", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def export(path: Path) -> None:
    """Write all cells and beliefs, with their history, as JSON Lines. Without FILE, to stdout."""
    with operator_session() as actor:
        from memory.storage.encryption_keys import is_in_use
        from memory.transfer import exports

        lines = map(str.encode, exports.export(actor=actor))
        if is_in_use():
            output.warn("The export holds the encrypted collections in plain text.")
        if str(path) == "-":
            sys.stdout.buffer.writelines(lines)
        else:
            with atomic_write(path) as file:
                file.writelines(lines)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Check every line, and store nothing.")
@click.option("--allow-plaintext", is_flag=True, help="Though a collection that was encrypted there is not here.")
@json_option
def import_file(file: IO[bytes], dry_run: bool, allow_plaintext: bool) -> None:
    """Add what an export has and this store lacks. If any line is bad, nothing is added."""
    with operator_session() as actor:
        from memory.transfer import imports

        report = imports.import_file(actor=actor, file=file, dry_run=dry_run, allow_plaintext=allow_plaintext)
    if output.wants_json():
        problems = [{"line": number, "error": error} for number, error in report.problems]
        say_json({"counts": report.counts, "problems": problems, "notes": report.notes, "dry_run": dry_run})
    elif not report.problems:
        rows = [[name, count["added"], count["present"], count["kept"]] for name, count in report.counts.items()]
        output.table(["KIND", "TO ADD" if dry_run else "ADDED", "ALREADY HERE", "DIFFERENT HERE"], rows)
    for line in [f"Line {number}: {error}" for number, error in report.problems] or report.notes:
        output.say(line, err=True)
    if report.problems:
        raise click.ClickException("Nothing was imported.")
