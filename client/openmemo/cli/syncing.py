import time
from pathlib import Path
from typing import Any

import click

from openmemo import git, instructions
from openmemo.cli import output
from openmemo.cli.options import json_option, personal_connection
from openmemo.code.facts import Unreadable
from openmemo.errors import Conflict
from openmemo.memory import Memory
from openmemo.project import FILE
from openmemo.rule_files import KNOWN

ANCESTORS = 1000
LONGEST_WAIT = 1800  # Seconds.


@click.command("sync-rules")
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--branch", metavar="NAME", help="The tracked branch. By default origin's own, or else main or master.")
@json_option
def sync_rules_command(path: Path, branch: str | None) -> None:
    """Mirror the tracked branch's instruction files into a project's rules. It needs that project's sync key."""
    try:
        found = instructions.collect([instructions.root_of(path.resolve())])
    except Unreadable as error:
        raise click.ClickException(str(error)) from error
    if found.notes:  # Going on would withdraw that file's rules.
        raise click.ClickException(" ".join([*found.notes, "Nothing was synced."]))
    request = _commit_of(found.root, branch) | {"files": found.files}
    _require_committed(found)
    if (found.root / FILE).is_file():
        request["project"] = found.project
    with personal_connection() as memory:
        done = _sync(memory, request)
    if found.project.casefold() != done["project"]:
        output.warn(
            f"Agents take this checkout for {found.project or 'no project'}. "
            f'Commit a file {FILE} with project = "{done["project"]}".'
        )
    _report(done)


def _commit_of(root: Path, branch: str | None) -> dict[str, Any]:
    if not (head := git.commit_named(root, "HEAD")):
        raise click.ClickException(
            f"{root} is no git checkout, or has no commit. To import it as it is, use import-rules."
        )
    default = git.text(root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
    names = [branch or default] if branch or default else ["main", "master"]
    remote, own = (
        [git.commit_named(root, f"refs/{kind}/{name}") for name in names] for kind in ("remotes/origin", "heads")
    )
    whose = "origin's " if any(remote) else ""
    tips = filter(None, remote if any(remote) else own)  # What was never pushed has not been merged.
    if not any(git.run(root, "merge-base", "--is-ancestor", head, tip) is not None for tip in tips):
        raise click.ClickException(
            f"This commit is not on {whose}{' or '.join(names)}, and only what is merged is synced. "
            "--branch names another branch."
        )
    moment, _, author = git.text(root, "log", "-1", "--no-show-signature", "--format=%cI %an").partition(" ")
    ancestors = git.text(root, "rev-list", f"--max-count={ANCESTORS}", "--skip=1", "HEAD").split()
    return {"commit": head, "author": author[:200], "committed_at": moment, "ancestors": ancestors}


def _require_committed(found: instructions.Found) -> None:
    changed = git.paths(found.root, "diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD")
    tracked = set(git.paths(found.root, "ls-files", "-z"))
    unsaved = [
        *(path for path in changed if path in found.files or KNOWN.fullmatch(path)),
        *found.files.keys() - tracked,
    ]
    if unsaved:
        raise click.ClickException(f"{min(unsaved)} differs from the commit, and only what is committed is synced.")


def _sync(memory: Memory, request: dict[str, Any]) -> dict[str, Any]:
    deadline, state = time.monotonic() + LONGEST_WAIT, None
    while time.monotonic() < deadline:
        try:
            state = (
                memory.fetch(f"rules/sync/{state['id']}")
                if state
                else memory.ask_patiently("rules/sync", None, request)
            )
        except Conflict as error:
            if error.code != "sync_under_way":
                raise
        if state and state["state"] == "done":
            return state
        time.sleep(0.5)
    raise click.ClickException("The server has not finished in half an hour. It goes on, if its worker is running.")


def _report(done: dict[str, Any]) -> None:
    if output.wants_json():
        output.as_json(done)
    else:
        outcomes = ", ".join(f"{count} {name}" for name, count in done["outcomes"].items()) or "nothing changed"
        output.say(f"{done['project']} is at {done['commit'][:12]}: {outcomes}.")
    for entry in done["entries"]:
        if entry["outcome"] in ("held", "quarantined", "failed"):
            place = f"{entry['file']}:{entry['line']}" if entry["line"] else entry["file"]
            output.say(f"{place}: {entry['outcome']}. {entry['note']}", err=True)
    for note in done["notes"]:
        output.warn(note)
    if done["outcomes"].get("failed"):
        raise click.ClickException("Some entries were not stored.")
