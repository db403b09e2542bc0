"""Options that several commands share, and the connection that they describe."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from openmemo import credentials
from openmemo.cli import output
from openmemo.memory import Memory
from openmemo.project import UNKNOWN, branch_of, find_project
from openmemo.tagging import tag_map
from openmemo.transport import Transport

Command = Callable[..., None]
PRIORITY = click.Choice(["critical", "high", "medium", "low"])


def merged_tags(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    merged: dict[str, list[str]] = {}
    for name, tags in (pair for value in values for pair in tag_map(value).items()):
        merged.setdefault(name, []).extend(tags)
    return merged if values else None


def note_json(context: click.Context, option: click.Parameter, value: bool) -> None:
    context.meta[output.AS_JSON] = value


json_option = click.option(
    "--json", is_flag=True, expose_value=False, is_eager=True, callback=note_json, help="Print JSON, for scripts."
)
tags_option = click.option(
    "--tags", multiple=True, callback=merged_tags, help="""As '{"skill": ["deploy"]}', or as skill:deploy."""
)
project_option = click.option("--project", help="Instead of this folder's. Empty for none.")


def task_options(command: Command) -> Command:
    """`--files a b` works as well as `--files a --files b`, so that a shell can expand a glob."""

    @click.option("--text", default="", help="The task, in words.")
    @click.option("--files", multiple=True, metavar="PATH...", help="Paths that it touches.")
    @click.argument("more", nargs=-1, metavar="")
    @wraps(command)
    def run(*arguments: Any, text: str, files: tuple[str, ...], more: tuple[str, ...], **options: Any) -> None:
        if more and text and not files:
            raise click.UsageError(f"Unexpected {more[0]!r}. Put the text in quotes.")
        task = {"text": text, "files": [*files, *more]} if files else {"text": text or " ".join(more), "files": []}
        command(*arguments, **task, **options)

    return run


def personal_connection() -> Memory:
    """Return a connection that prefers the personal key, and neither spools nor falls back on this machine's copy."""
    return Memory(transport=Transport(credentials.find(personal=True)), offline=False)


def with_memory(command: Command) -> Command:
    @click.option("--agent", metavar="NAME", help="Act as this agent, and not with your personal key.")
    @json_option
    @wraps(command)
    def run(agent: str | None, **options: Any) -> None:
        with Memory(agent_id=agent, transport=Transport(credentials.find(agent=agent, personal=True))) as memory:
            memory.quiet, memory.sender.warn = True, output.warn
            command(memory.using(branch=branch_of(Path.cwd())), **options)

    return run


def for_end_user(command: Command) -> Command:
    """As `with_memory`, for a command that can be about an end user."""

    @click.option("--user-id", help="The end user whom this is about.")
    @with_memory
    @wraps(command)
    def run(memory: Memory, user_id: str | None, **options: Any) -> None:
        command(memory.using(user_id=user_id), **options)

    return run


def project_here(given: str | None, tags: dict[str, list[str]] | None) -> str:
    if given is not None or "project" in (tags or {}):
        return given or ""
    if not (name := find_project().name):
        output.warn(UNKNOWN)
    return name
