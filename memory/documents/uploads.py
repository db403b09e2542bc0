"""Files from a browser. It sends no folder, so a name alone does not say which document a file is."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath
from uuid import UUID

from governance import audit, tags
from governance.actors import Actor
from governance.errors import Conflict, Invalid
from governance.locks import advisory_lock
from memory.cells.succession import describe_reach
from memory.documents import reads
from memory.documents.writes import File, Ingested, namesakes, require_revision, store_file
from memory.domain.state import Changes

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
    with audit.refusals(actor, "document.ingest"), advisory_lock(f"document {file.name}"):
        taken = [head for head in namesakes(actor, file.name) if _may_be_meant(projects, head.tags)]
        if taken and not keep_both:
            copies = [head for head in taken if head.id not in just_stored and file.is_newer_copy_of(head)]
            if len(copies) != 1:
                raise Conflict(NAME_TAKEN, code="name_taken")
            return store_file(actor, file, copies[0], fields)
        if "visibility" not in fields and (other := file.narrower_copy(actor)):
            raise Conflict(
                f"A copy of it reaches only {describe_reach(other)}. "
                "Choose a visibility for this one, or open that document and use Replace."
            )
        return store_file(actor, replace(file, name=_free_name(actor, file.name)) if taken else file, None, fields)


def _may_be_meant(projects: set[str], its_tags: Collection[str]) -> bool:
    return not projects or tags.within(its_tags, "project") == projects


def _free_name(actor: Actor, name: str) -> str:
    path = PurePosixPath(name)
    numbered = (str(path.with_stem(f"{path.stem} ({number})")) for number in count(2))
    return next(other for other in numbered if not namesakes(actor, other))


def replace_file(*, actor: Actor, document_id: UUID, revision: int, name: str, raw: bytes) -> Ingested:
    """Make a file the next revision of a document, which keeps its name and its access."""
    file, own_name = File.of(actor, name, raw, {}), reads.find(actor, str(document_id)).metadata["name"]
    with audit.refusals(actor, "document.ingest", document_id), advisory_lock(f"document {own_name}"):
        require_revision(head := reads.find(actor, str(document_id)), revision)
        if file.read.format != head.metadata["format"]:
            raise Invalid(file=f"Must be of the same kind as {own_name}. Add it as another document instead.")
        return store_file(actor, replace(file, name=own_name), head, {})
