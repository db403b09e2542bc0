from typing import Any

import click

from openmemo.cli import output
from openmemo.cli.options import for_end_user, project_here, project_option, tags_option, task_options, with_memory
from openmemo.errors import Unreachable
from openmemo.memory import Memory
from openmemo.project import find_project, superprojects
from openmemo.replies import Context
from openmemo.rules.tags import fold


def warn_of(found: Context) -> None:
    if found["stale"]:
        output.warn(found["warning"])


@click.command("search")
@task_options
@tags_option
@click.option("--collection", help="Only this collection's memories. Rules come regardless.")
@click.option("--limit", type=click.IntRange(1, 500), default=10, show_default=True, help="Of the ranked hits.")
@project_option
@for_end_user
def search_command(
    memory: Memory, text: str, files: list[str], tags: Any, collection: str | None, limit: int, project: str | None
) -> None:
    """Print the rules that apply, then the entries with exactly these tags, then the best hits for the text."""
    if not (text or files or tags):
        raise click.UsageError("Give --tags, --text or --files.")
    memory = memory.using(project=project_here(project, tags))
    governed = memory.context(text, files=files, tags=tags, budget=0)
    warn_of(governed)
    found: list[Any] = []
    if not governed["stale"]:
        try:
            memory.list(collection=collection, limit=1 if collection else 0)  # Refuses an unknown one.
            found += [cell for cell in memory.list(tags=tags) if belongs(cell, memory.project)] if tags else []
            found += memory.search(text, top_k=limit) if text.strip() else []
        except Unreachable as error:
            output.warn(f"{error} Only the rules are shown.")
    # A rule that has these tags, or resembles the text, but does not apply here would read as if it did.
    others = {cell["id"]: cell for cell in found if not cell["mandatory"] and collection in (None, cell["collection"])}
    output.cells([*governed["rules"], *others.values()])


def belongs(cell: Any, project: str | None) -> bool:
    return not project or fold(project) in cell["tags"].get("project", [fold(project)])


@click.command("detect")
@task_options
@with_memory
def detect_command(memory: Memory, text: str, files: list[str]) -> None:
    """Print the tags that a text and some paths trigger."""
    if not (text or files):
        raise click.UsageError("Give --text or --files.")
    tags = memory.detect(text, files)
    if output.wants_json():
        return output.as_json(tags)
    rows = ([name, ", ".join(values)] for name, values in tags.items())
    output.table(["DIMENSION", "VALUES"], rows, "No tags detected.")


@click.command("context")
@task_options
@tags_option
@click.option("--budget", type=click.IntRange(0), help="Tokens. Rules come whole whatever it is; 0 gives only them.")
@project_option
@for_end_user
def context_command(memory: Memory, text: str, project: str | None, **task: Any) -> None:
    """Print the block that an agent gets for a task: every rule that applies, and the memories that fit."""
    if project is None and "project" not in (task["tags"] or {}):
        memory.superprojects = superprojects(find_project().root)
    found = memory.using(project=project_here(project, task["tags"])).context(text, **task)
    warn_of(found)
    if output.wants_json():
        output.as_json(found)
    else:
        output.say(found["block"].rstrip() or "No rules apply, and nothing is remembered.", err=not found["block"])
