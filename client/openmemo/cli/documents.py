from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from openmemo.cli import output
from openmemo.cli.options import for_end_user, project_here, project_option, tags_option
from openmemo.code.facts import Unreadable
from openmemo.code.sources import Tree
from openmemo.documents import FORMAT_OF, located, root_of
from openmemo.errors import KeyRefused, Refused
from openmemo.memory import Memory
from openmemo.project import find_project

UNSUPPORTED = (".doc", ".odt", ".rtf", ".xls", ".xlsx", ".ppt", ".pptx")  # People would miss these, so each is named.


def is_document(path: str) -> bool:
    hidden = any(part.startswith((".", "~$")) for part in path.split("/"))
    return Path(path).suffix.lower() in (*FORMAT_OF, *UNSUPPORTED) and not hidden


def named_files(path: Path) -> Iterator[tuple[str, Path]]:
    root = root_of(path := located(path))
    try:
        files = [path / name for name, _ in Tree(path).files(wanted=is_document)] if path.is_dir() else [path]
    except Unreadable as error:
        raise click.ClickException(str(error)) from error
    for file in sorted(files):
        if file != path and file.is_symlink():  # A repository is anybody's, and a link may point anywhere.
            output.warn(f"{file} is a symbolic link, and was left out.")
        else:
            yield file.relative_to(root).as_posix(), file


@click.command("ingest")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path))
@tags_option
@click.option("--visibility", type=click.Choice(["private", "shared", "restricted"]))
@click.option("--collection", help="Instead of docs.")
@project_option
@for_end_user
def ingest_command(memory: Memory, paths: tuple[Path, ...], project: str | None, **fields: Any) -> None:
    """Store Markdown, text, CSV, PDF and DOCX files, or the folders that hold them. Run it again after changes."""
    results, taken = [], dict[str, Path]()
    for path in paths:
        in_folder = find_project(path.resolve() if path.is_dir() else path.parent.resolve()).name
        named = in_folder if project is None and in_folder else project
        here = memory.using(project=project_here(named, fields["tags"]))
        for name, file in named_files(path):
            if taken.setdefault(f"{here.project}/{name}", file) != file:
                results.append({"name": name, "error": f"{file} has the name of another file here.", "code": "invalid"})
            else:
                results.append(ingested(here, name, file, fields))
            if not output.wants_json():
                report(results[-1])
    if output.wants_json():
        output.as_json({"results": results})
    if not results:
        raise click.ClickException(f"Found no file that ends in {', '.join(FORMAT_OF)}.")
    click.get_current_context().exit(int(any("error" in result for result in results)))


def ingested(memory: Memory, name: str, file: Path, fields: dict[str, Any]) -> dict[str, Any]:
    try:
        return memory.ingest(file, name=name, **fields)
    except KeyRefused:
        raise
    except Refused as error:
        return {"name": name, "error": str(error), "code": error.code}
    except OSError as error:
        return {"name": name, "error": f"It cannot be opened: {error.strerror}.", "code": "unreadable"}


def report(result: dict[str, Any]) -> None:
    if "error" in result:
        return output.say(f"{result['name']}: not stored. {result['error']}", err=True)
    parts = ", ".join(f"{count} {what}" for what, count in result["chunks"].items() if count)
    output.say(f"{result['name']}: {result['outcome'].replace('_', ' ')}, {result['visibility']} (parts: {parts or 0})")
    for warning in result.get("warnings", []):
        output.warn(f"{result['name']}: {warning}")


@click.group("document")
def document_command() -> None:
    """List, read and delete documents."""


@document_command.command("list")
@for_end_user
def list_documents(memory: Memory) -> None:
    """List the documents that you can read."""
    documents = memory.documents()
    if output.wants_json():
        return output.as_json(documents)
    rows = ([row["id"], row["revision"], *row["tags"].get("project", "-")[:1], row["name"]] for row in documents)
    output.table(["ID", "REVISION", "PROJECT", "NAME"], rows)


@document_command.command("show")
@click.argument("document")
@click.option("--page", type=click.IntRange(1))
@click.option("--revision", type=click.IntRange(1))
@project_option
@for_end_user
def show(memory: Memory, document: str, project: str | None, **which: Any) -> None:
    """Print a document, by its id or its name."""
    found = memory.using(project=find_project().name if project is None else project).document(document, **which)
    if output.wants_json():
        return output.as_json(found)
    output.say(found["content"])


@document_command.command("delete")
@click.argument("document")
@project_option
@for_end_user
def delete(memory: Memory, document: str, project: str | None) -> None:
    """Delete a document. Its history is kept."""
    done = memory.using(project=find_project().name if project is None else project).delete_document(document)
    if output.wants_json():
        return output.as_json(done)
    output.say(f"Deleted {done['name']}.")
