import time
from pathlib import Path
from typing import Any

import click

from openmemo.cli import output
from openmemo.cli.options import Command, json_option, with_memory
from openmemo.code.memory import CodeMemory
from openmemo.errors import Unreachable
from openmemo.memory import Memory
from openmemo.project import find_project

INTERVAL = 1
repository_option = click.option("--repository", metavar="NAME", help="Instead of this folder's project.")
path_option = click.option("--path", help="The file that it is in.")


def excluding(command: Command) -> Command:
    """`--exclude a b` works as well as `--exclude a --exclude b`."""
    option = click.option("--exclude", multiple=True, metavar="DIR...", help="Beside the defaults and .gitignore.")
    return option(click.argument("more", nargs=-1, metavar="")(command))


def excluded(exclude: tuple[str, ...], more: tuple[str, ...]) -> list[str]:
    if more and not exclude:
        raise click.UsageError(f"Unexpected {more[0]!r}. Give one path.")
    return [*exclude, *more]


def code_of(memory: Memory) -> CodeMemory:
    return CodeMemory.beside(memory.using(project=find_project().name))


def located(path: str | None) -> str | None:
    """A path that exists from here, as its repository names it."""
    if (
        path
        and (whole := Path(path).resolve()).is_file()
        and whole.is_relative_to(root := find_project().root.resolve())
    ):
        return whole.relative_to(root).as_posix()
    return path


def where(symbol: dict[str, Any]) -> str:
    return f"{symbol['repository']}:{symbol['active_pointer']}"


def warn_of_problems(symbols: list[dict[str, Any]]) -> None:
    for each in (each for each in symbols if each["problem"]):
        output.warn(f"{each['path']}: {each['problem']}")


@click.group("code")
def code_command() -> None:
    """Facts about code, from a parser."""


@code_command.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@excluding
@click.option("--symbolic", is_flag=True, help="Print the symbolic layer of a dual-track entry.")
@click.option("--project", is_flag=True, help="Read every source file in the folder. A folder implies it.")
@json_option
def extract(path: Path, exclude: tuple[str, ...], more: tuple[str, ...], symbolic: bool, project: bool) -> None:
    """Print the functions, types and imports of a file or a folder. It needs no server."""
    from openmemo.code.extraction import extract_from_file, extract_project

    patterns = excluded(exclude, more)
    whole = extract_project(path, patterns) if project or path.is_dir() else None
    files = whole.files if whole else [extract_from_file(path)]
    for name, reason in whole.skipped.items() if whole else ():
        output.warn(f"{name} is skipped. {reason}")
    for each in (each for each in files if each.has_errors):
        output.warn(f"{each.file} has a syntax error at line {each.error_line}.")
    if symbolic:
        facts = [fact for each in files for fact in each.to_symbolic_layer()["facts"]]
        return output.as_json({"source": "PARSER", "veracity": "DETERMINISTIC", "facts": facts})
    if output.wants_json():
        return output.as_json((whole or files[0]).to_dict())
    rows = []
    for each in files:
        rows += [
            [f"{each.file}:{found.line}", "import", found.module, ", ".join(found.names)] for found in each.imports
        ]
        rows += [[f"{each.file}:{d.line_start}", d.kind, d.qualified_name, d.contract] for d in each.definitions]
    output.table(["WHERE", "KIND", "NAME", "SIGNATURE"], rows)


@code_command.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False))
@excluding
@click.option("--watch", is_flag=True, help="Keep running, and send each change.")
@click.option("--force", is_flag=True, help="Even if it removes most of the tracked files.")
@click.option("--branch", help="Instead of git's. For a detached head, as in CI.")
@repository_option
@with_memory
def sync(
    memory: Memory, path: str, exclude: tuple[str, ...], more: tuple[str, ...], watch: bool, **options: Any
) -> None:
    """Send a checkout's changed files to the server, which parses them."""
    from openmemo.code.syncing import Syncer

    def progress(said: str) -> None:
        output.say(said, err=True)

    syncer = Syncer(memory, path, exclude=excluded(exclude, more), progress=progress, **options)
    told: set[object] = set()
    while True:
        try:
            if syncer.has_changed():
                report(syncer.sync(), told)
        except Unreachable as error:
            if not watch:
                raise
            if "outage" not in told:
                output.warn(f"{error} Changes will be sent once it is back.")
            told.add("outage")
        if not watch:
            return
        time.sleep(INTERVAL)


def report(synced: Any, told: set[object]) -> None:
    for path, problem in synced.problems.items() - told:
        output.warn(f"{path}: {problem}")
    told.clear()
    told.update(synced.problems.items())
    if output.wants_json():
        return output.as_json(synced._asdict())
    note = "" if synced.tracked else " This is not the tracked checkout, so only your own answers change."
    output.say(f"{synced.repository} on {synced.branch}: {synced.files:,} files, {synced.changed:,} changed.{note}")


@code_command.command()
@click.argument("symbol")
@path_option
@repository_option
@with_memory
def lookup(memory: Memory, symbol: str, path: str | None, repository: str | None) -> None:
    """Print a symbol's exact signature. Exits 1 if there is none of that name."""
    found = code_of(memory).lookup(symbol, located(path), repository=repository)
    if output.wants_json():
        output.as_json(found)
    else:
        output.table(["WHERE", "NAME", "SIGNATURE"], ([where(e), e["name"], e["signature"]] for e in found))
    warn_of_problems(found)
    raise click.exceptions.Exit(0 if found else 1)


@code_command.command()
@click.argument("path")
@click.option("--symbol", help="Only the imports that can reach this.")
@repository_option
@with_memory
def dependents(memory: Memory, path: str, symbol: str | None, repository: str | None) -> None:
    """Print the files that import a file."""
    found = code_of(memory).dependents(located(path), symbol, repository=repository)
    if output.wants_json():
        return output.as_json(found)
    output.table(
        ["WHERE", "IMPORTS"], ([f"{e['path']}:{e['line']}", ", ".join(e["names"]) or e["module"]] for e in found)
    )


@code_command.command()
@click.argument("signature")
@path_option
@repository_option
@with_memory
def check(memory: Memory, signature: str, path: str | None, repository: str | None) -> None:
    """Hold a remembered signature against the real one. Exits 1 if it is wrong."""
    checked = code_of(memory).check(signature, path=located(path), repository=repository)
    found = [checked["symbol"]] if checked["symbol"] else []
    if output.wants_json():
        output.as_json(checked)
    else:
        said = (
            ["It matches."] * checked["matches"]
            + checked["differences"]
            + [f"{where(e)}  {e['signature']}" for e in found]
        )
        output.say("\n".join(said))
    warn_of_problems(found)
    raise click.exceptions.Exit(0 if checked["matches"] else 1)
