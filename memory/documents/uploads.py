"""Files from a browser. It sends no folder, so a name alone does not say which document a file is."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath
from uuid import UUID

from governance import audit, tags
from governance.actors import Actor
from governance.errors import Conflict, Invalid
from memory.cells.succession import describe_reach
from memory.documents import reads
from memory.documents.files import File
from memory.documents.likeness import unnumbered
from memory.documents.writes import Ingested, lock_name, namesakes, require_revision, store_file
from memory.domain.state import Changes
from memory.models import Cell

NAME_TAKEN = (
    "Another document has that name. "
    "Upload it again with “Keep both” ticked, or open the one that it should replace, and use Replace."
)


def upload(
    *, actor: Actor, name: str, raw: bytes, fields: Changes, keep_both: bool = False, just_stored: Collection[UUID] = ()
) -> Ingested:
    """Store a new document, or revise the one that this is a newer copy of, unless that came in the same upload.

    Raises Conflict if the name is another document's. With `keep_both`, it is stored under a numbered name instead.
    """
    file, projects = File.of(actor, name, raw, fields), tags.within(fields.get("tags", ()), "project")
    with audit.refusals(actor, "document.ingest"), lock_name(file.name):
        related, free_name = _with_numbered_names(actor, unnumbered(file.name))
        related = [head for head in {*namesakes(actor, file.name), *related} if _may_be_meant(projects, head.tags)]
        copies = [head for head in related if head.id not in just_stored and file.is_newer_copy_of(head)]
        if len(copies) == 1 and not keep_both:
            return store_file(actor, replace(file, name=copies[0].metadata["name"]), copies[0], fields)
        if (taken := any(head.metadata["name"] == file.name for head in related)) and not keep_both:
            raise Conflict(NAME_TAKEN, code="name_taken")
        if "visibility" not in fields and (other := file.narrower_copy(actor, fields)):
            raise Conflict(
                f"A copy of it reaches only {describe_reach(other)}. "
                "Choose a visibility for this one, or open that document and use Replace."
            )
        return store_file(actor, replace(file, name=free_name) if taken else file, None, fields)


def _may_be_meant(projects: set[str], its_tags: Collection[str]) -> bool:
    return not projects or tags.within(its_tags, "project") == projects


def _with_numbered_names(actor: Actor, name: str) -> tuple[list[Cell], str]:
    """The documents of this name and of its numbered forms, and the first such form that is free."""
    path, found, number = PurePosixPath(name), namesakes(actor, name), 2
    while more := namesakes(actor, numbered := str(path.with_stem(f"{path.stem} ({number})"))):
        found, number = found + more, number + 1
    return found, numbered


def replace_file(*, actor: Actor, document_id: UUID, revision: int, name: str, raw: bytes) -> Ingested:
    """Make a file the next revision of a document, which keeps its name and its access."""
    file, own_name = File.of(actor, name, raw, {}), reads.find(actor, str(document_id)).metadata["name"]
    with audit.refusals(actor, "document.ingest", document_id), lock_name(own_name):
        require_revision(head := reads.find(actor, str(document_id)), revision)
        if file.read.format != head.metadata["format"]:
            raise Invalid(file=f"Must be of the same kind as {own_name}. Add it as another document instead.")
        return store_file(actor, replace(file, name=own_name), head, {})
