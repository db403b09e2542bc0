from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from openmemo.cli import output
from openmemo.cli.options import Command
from openmemo_site.commands.session import operator_session

if TYPE_CHECKING:
    from codeindex.models import Repository
    from governance.actors import Actor


@click.group()
def repository() -> None:
    """Manage the repositories that code memory reads."""


def _settings_options(command: Command) -> Command:
    folder = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
    options = [
        click.option("--path", type=folder, help="A folder on this machine, for the worker to scan."),
        click.option("--branch", help="The one to track. By default the folder's, or else main or master."),
        click.option("--project", help="By default, its name."),
        click.option("--exclude", "excludes", multiple=True, metavar="PATTERN", help="As in .gitignore. Repeatable."),
        click.option("--allow", multiple=True, metavar="KEY", help="The start of a key that may sync it. Repeatable."),
        click.option("--observe/--no-observe", "observed", default=None, help="Send changed files to the observer."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    found = {name: value for name, value in options.items() if value not in (None, ())}
    return found | ({"path": str(found["path"])} if "path" in found else {})


@repository.command()
@click.argument("name")
@_settings_options
def add(name: str, allow: tuple[str, ...], **options: Any) -> None:
    """Register a repository, and scan it if it has a folder."""
    with operator_session() as actor:
        from codeindex import repositories
        from governance.keys import find_key

        repo = repositories.register(actor=actor, name=name, keys=list(map(find_key, allow)), **_settings(options))
        output.say(f"Registered {repo}. It tracks {repo.branch or 'main or master'}.", err=True)
        if repo.path:
            _scan_to_the_end(actor, repo)


@repository.command("set")
@click.argument("name")
@_settings_options
@click.option("--deny", multiple=True, metavar="KEY", help="A key that may no longer sync it.")
@click.option("--active/--inactive", "is_active", default=None)
def configure(name: str, allow: tuple[str, ...], deny: tuple[str, ...], **options: Any) -> None:
    """Change a repository's settings."""
    with operator_session() as actor:
        from codeindex import repositories
        from governance.keys import find_key

        found = repositories.get_repository(actor, name)
        keys = {*found.keys.all(), *map(find_key, allow)} - set(map(find_key, deny))
        repositories.configure(actor=actor, repository=found, keys=keys, **_settings(options))


@repository.command()
@click.argument("name")
def scan(name: str) -> None:
    """Scan a repository's folder now."""
    with operator_session() as actor:
        from codeindex import repositories

        _scan_to_the_end(actor, repositories.get_repository(actor, name))


@repository.command()
@click.argument("name")
@click.confirmation_option(prompt="Remove it, and all that was read from it?")
def remove(name: str) -> None:
    """Remove a repository. Memories about its code stay."""
    with operator_session() as actor:
        from codeindex import repositories

        repositories.remove(actor=actor, repository=repositories.get_repository(actor, name))
    output.say(f"Removed {name}.", err=True)


@repository.command("list")
def list_repositories() -> None:
    """List the repositories."""
    with operator_session():
        from codeindex.models import Repository

        rows = [[r.name, r.project, r.branch or "main or master", r.path or "synced"] for r in Repository.objects.all()]
    output.table(["NAME", "PROJECT", "BRANCH", "FOLDER"], rows)


def _scan_to_the_end(actor: "Actor", repo: "Repository") -> None:
    from codeindex.reads import troubled
    from codeindex.scanner import scan_now

    tracked = repo.checkouts.filter(holder=None, branch="")
    while (scanned := scan_now(actor=actor, repository=repo, seconds=2)).goes_on:
        output.say(f"Read {tracked.get().done:,} of {tracked.get().total:,} files.", err=True)
    for file in troubled(checkout := tracked.get()):
        output.warn(f"{file.path}: {file.problem}")
    if scanned.problem:
        raise click.ClickException(scanned.problem)
    output.say(f"{repo} has {checkout.files.count():,} files.", err=True)
