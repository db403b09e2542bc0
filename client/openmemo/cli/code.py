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
    if not (path and (whole := Path(path).resolve()).is_file()):
        return path
    root = find_project().root.resolve()
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else path


def where(symbol: dict[str, Any]) -> str:
    return f"{symbol['repository']}:{symbol['active_pointer']}"


def warn_of_problems(symbols: list[dict[str, Any]]) -> None:
    for symbol in symbols:
        if symbol["problem"]:
            output.warn(f"{symbol['path']}: {symbol['problem']}")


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
    for file in files:
        if file.has_errors:
            output.warn(f"{file.file} has a syntax error at line {file.error_line}.")
    if symbolic:
        facts = [fact for file in files for fact in file.to_symbolic_layer()["facts"]]
        return output.as_json({"source": "PARSER", "veracity": "DETERMINISTIC", "facts": facts})
    if output.wants_json():
        return output.as_json((whole or files[0]).to_dict())
    rows = []
    for file in files:
        rows += [[f"{file.file}:{item.line}", "import", item.module, ", ".join(item.names)] for item in file.imports]
        rows += [[f"{file.file}:{d.line_start}", d.kind, d.qualified_name, d.contract] for d in file.definitions]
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

    def progress(message: str) -> None:
        output.say(message, err=True)

    syncer = Syncer(memory, path, exclude=excluded(exclude, more), progress=progress, **options)
    warned: set[object] = set()
    while True:
        try:
            if syncer.has_changed():
                report(syncer.sync(), warned)
        except Unreachable as error:
            if not watch:
                raise
            if "outage" not in warned:
                output.warn(f"{error} Changes will be sent once it is back.")
            warned.add("outage")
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
        output.table(["WHERE", "NAME", "SIGNATURE"], ([where(row), row["name"], row["signature"]] for row in found))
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
    rows = ([f"{row['path']}:{row['line']}", ", ".join(row["names"]) or row["module"]] for row in found)
    output.table(["WHERE", "IMPORTS"], rows)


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
        lines = ["It matches."] if checked["matches"] else []
        lines += checked["differences"] + [f"{where(row)}  {row['signature']}" for row in found]
        output.say("\n".join(lines))
    warn_of_problems(found)
    raise click.exceptions.Exit(0 if checked["matches"] else 1)
