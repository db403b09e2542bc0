"""Storing a document, or its next revision. Only what has changed is written, and all of it in one transaction."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction

from governance import access, audit, constitution, end_users, schedules, tags
from governance.actors import Actor
from governance.errors import Forbidden, Invalid, Stale
from governance.locks import advisory_lock
from governance.models import Principal
from memory import jobs
from memory.cells import pending, store
from memory.cells.screening import is_suspect
from memory.cells.succession import describe_change_of_reach, describe_reach
from memory.documents import reads
from memory.documents.chunking import Chunk
from memory.documents.files import File
from memory.documents.likeness import unnumbered
from memory.documents.positions import places
from memory.domain.state import CHUNK, DOCUMENT, KEY, LIVE, TIER, CellState, Changes, Status
from memory.inference.runtime import Network
from memory.models import Cell
from memory.screening import screen
from memory.storage import permissions
from memory.storage.index import embed_ahead
from openmemo.rules.front_matter import listed

SHARED_FIELDS = ("collection", "tags", "visibility", "expires_at", "end_user")
AT_ONCE = 500
MOST_LINKS = 300


@dataclass
class Ingested:
    head: Cell
    outcome: str = "unchanged"
    added: int = 0
    removed: int = 0
    kept: int = 0
    quarantined: list[UUID] = field(default_factory=list)  # Their reviews.
    warnings: list[str] = field(default_factory=list)


def ingest(*, actor: Actor, name: str, raw: bytes, fields: Changes, reason: str = "") -> Ingested:
    """Store a file as a document, or as the next revision of the one with its name and project. Raises Unreadable.

    Of `fields`, what is not given stays as it is.
    """
    file, projects = File.of(actor, name, raw, fields), tags.within(fields.get("tags", ()), "project")
    with audit.refusals(actor, "document.ingest"), lock_name(file.name):
        head = next(
            (head for head in namesakes(actor, file.name) if tags.within(head.tags, "project") == projects), None
        )
        doubts = []
        if head and not file.overlaps(head):
            doubts.append(f"It has little in common with revision {head.version}, which can still be read.")
        elif not head and (other := file.narrower_copy(actor, fields)):
            doubts.append(f"A copy of it reaches only {describe_reach(other)}. This one has its own access.")
        done = store_file(actor, file, head, fields, reason)
    return replace(done, warnings=done.warnings + doubts)


def store_file(actor: Actor, file: File, head: Cell | None, fields: Changes, reason: str = "") -> Ingested:
    """Store a file as the next revision of `head`, or as a new document. The caller holds the lock on its name."""
    head = head or Cell(owner=actor.principal)
    given = {**fields, **_head_fields(head, file)}
    if head.version:
        # Naming only the project finds the document, and must not drop its audience.
        named = tags.to_mapping(fields.get("tags", ()))
        kept = [tag for tag in head.tags if tag.partition(":")[0] not in named]
        state = head.state.changed(given | {"tags": [*kept, *fields.get("tags", ())]})
    else:
        default = actor.default_visibility
        actor = end_users.enrolled(actor)
        state = CellState.new({"collection": "docs", "scene": file.name, "end_user": actor.end_user, **given}, default)
    before = copy(head)
    done = Revision(actor, head, state, reason).write(file.read.chunks)
    if before.version and (change := describe_change_of_reach(before, head)):
        done.warnings.append(change)
    return replace(done, warnings=file.read.warnings + done.warnings)


def amend(*, actor: Actor, head: Cell, fields: Changes, reason: str = "", revision: int | None = None) -> Ingested:
    """Change its collection, tags, visibility or expiry, without the file."""
    with audit.refusals(actor, "document.edit", head.id), lock_name(head.metadata["name"]):
        require_revision(head, revision)
        return Revision(actor, head, head.state.changed(fields), reason).write(None)


def delete(*, actor: Actor, head: Cell, reason: str = "", revision: int | None = None) -> None:
    """Delete a document, with the chunks of earlier revisions, which agents could otherwise still read `as_of` then."""
    with audit.refusals(actor, "document.delete", head.id), lock_name(head.metadata["name"]):
        permissions.require_changeable(actor, head)
        require_revision(head, revision)
        with transaction.atomic():
            for cell in [*reads.chunks_with_status(head, Status.SUPERSEDED, *LIVE), head]:
                permissions.require_changeable(actor, cell)
                store.lock(cell)
                store.change(store.Step(actor, cell, replace(cell.state, status=Status.DELETED), "deleted", reason))


def lock_name(name: str) -> AbstractContextManager[object]:
    return advisory_lock(f"document {unnumbered(name)}")


def require_revision(head: Cell, seen: int | None) -> None:
    if seen not in (None, now := Cell.objects.values_list("version", flat=True).get(pk=head.pk)):
        raise Stale(f"The document is now at revision {now}, so nothing was changed. Look at it, and try again.")


def namesakes(actor: Actor, name: str) -> list[Cell]:
    """The documents of this name that the actor could revise. People share theirs; an agent's may name it as editor."""

    def is_theirs(head: Cell) -> bool:
        by_person = head.owner.kind != Principal.Kind.AGENT
        return by_person if actor.is_person else access.may_write(actor, head)

    return list(
        filter(is_theirs, reads.heads(actor, name=name).filter(access.same_end_user(actor)).order_by("sequence"))
    )


def _head_fields(head: Cell, file: File) -> dict[str, Any]:
    name, title, read = file.name, file.title, file.read
    lines = [
        f"{key}: {value if isinstance(value, str) else ', '.join(value)}" for key, value in read.front_matter.items()
    ]
    names = [name, title, *listed(read.front_matter.get("aliases", []))[:20]]
    metadata = {
        TIER: DOCUMENT,
        KEY: f"document {head.id}",
        "name": name,
        "title": title,
        "format": read.format,
        "pages": read.pages,
        "front_matter": read.front_matter,
        "names": sorted(set(map(reads.link_name, names))),
        "links": list(dict.fromkeys(map(reads.link_name, read.links)))[:MOST_LINKS],
    }
    return {"content": "\n".join([title, *lines]), "metadata": metadata}


@dataclass
class Revision:
    actor: Actor
    head: Cell
    state: CellState
    reason: str
    new: list[CellState] = field(default_factory=list)
    changed: dict[Cell, CellState] = field(default_factory=dict)

    def write(self, chunks: list[Chunk] | None) -> Ingested:
        self.require_allowed()
        head, old = self.head, reads.in_order(reads.chunks_with_status(self.head, *LIVE, Status.REJECTED))
        wanted = dict(self.matched(old, chunks)) if chunks is not None else {cell: cell.metadata for cell in old}
        # Those of earlier revisions follow too, or they would stay readable, or unencrypted.
        moves = head.version and replace(head.state, **self.shared).difference_from(head.state)
        for cell in reads.chunks_with_status(head, *Status.values) if moves else old:
            state = replace(cell.state, **self.shared, metadata=wanted.get(cell, cell.metadata))
            if cell.status == Status.ACTIVE and cell not in wanted:
                state = replace(state, status=Status.SUPERSEDED, superseded_by=head.id)
            elif cell.status in LIVE and cell not in wanted:  # What was never let in does not become history.
                state = replace(state, status=Status.DELETED)
            if state.difference_from(cell.state):
                permissions.require_changeable(self.actor, cell)
                self.changed[cell] = state
        removed = sum(cell.status in LIVE and cell not in wanted for cell in self.changed)
        done = Ingested(head, added=len(self.new), removed=removed, kept=len(wanted))
        if head.version and not (self.new or self.changed or self.state.difference_from(head.state)):
            return done
        reordered = list(wanted) != [cell for cell in old if cell in wanted]
        revised = "updated" if self.new or removed or reordered else "metadata_only"
        done.outcome = revised if head.version else "created"
        done.quarantined = self.commit()
        if count := len(done.quarantined):
            done.warnings.append(
                f"Parts that look like a credential or like prompt injection wait for a person: {count}."
            )
        return done

    @property
    def shared(self) -> dict[str, Any]:
        return {name: getattr(self.state, name) for name in SHARED_FIELDS}

    def require_allowed(self) -> None:
        actor, head = self.actor, self.head if self.head.version else None
        if head:
            permissions.require_changeable(actor, head)
        permissions.require_allowed(actor, self.state, head)
        if pending.required_kind(actor, self.state, constitution.current()):
            raise Forbidden("Agents' shared writes are reviewed here, so only a person can share a document.")
        if is_suspect(self.state, actor, self.reason, head.state if head else None):
            raise Invalid(name="Its name, title, front matter or tags look like a credential or like prompt injection.")

    def matched(self, old: list[Cell], chunks: list[Chunk]) -> Iterator[tuple[Cell, Mapping[str, Any]]]:
        """The cells that stay, each with its metadata from now on. The other chunks go into `new`."""
        by_text: dict[str, deque[Cell]] = defaultdict(deque)
        for existing in old:
            by_text[existing.content].append(existing)
        cells = [by_text[chunk.content].popleft() if by_text[chunk.content] else None for chunk in chunks]
        orders = places([cell.metadata["order"] if cell else None for cell in cells])
        for chunk, cell, order in zip(chunks, cells, orders, strict=True):
            metadata = {
                TIER: CHUNK,
                KEY: cell.metadata[KEY] if cell else f"chunk {uuid4()}",
                "document": str(self.head.id),
                "name": self.state.metadata["name"],
                "order": order,
                **{name: value for name in ("heading", "page", "rows") if (value := getattr(chunk, name))},
            }
            if cell:
                yield cell, metadata
            else:
                self.new.append(CellState(chunk.content, scene=self.state.scene, metadata=metadata, **self.shared))

    def commit(self) -> list[UUID]:
        def screened(state: CellState) -> bool:  # The rest of it is the head's, or is in its content too.
            return bool(screen(state.content, in_bulk=True))

        with ThreadPoolExecutor(Network.threads) as pool:
            suspect = list(pool.map(screened, self.new))
        embedded = embed_ahead([self.state.content, *(state.content for state in self.new[:100])])
        with transaction.atomic():
            for cell, state in self.changed.items():
                store.lock(cell)
                change = "edited" if state.status == cell.status else str(state.status)
                store.change(store.Step(self.actor, cell, state, change, self.reason))
            steps = [self.creation(state, flagged) for state, flagged in zip(self.new, suspect, strict=True)]
            for start in range(0, len(steps), AT_ONCE):
                store.create(steps[start : start + AT_ONCE], embedded)
            # The head comes last, so that the time of its version is that of the whole revision.
            if self.head.version:
                store.lock(self.head)
                store.change(store.Step(self.actor, self.head, self.state, "edited", self.reason), embedded)
            else:
                store.create([store.Step(self.actor, self.head, self.state, "created", self.reason)], embedded)
            schedules.wake(jobs.EMBED)
        return [step.review.id for step in steps if step.review]

    def creation(self, state: CellState, suspect: bool) -> store.Step:
        cell, review = Cell(owner=self.head.owner), None
        if suspect:
            state = replace(state, status=Status.QUARANTINED)
            review = pending.hold_cell(self.actor, pending.QUARANTINE, cell, state, self.reason, None, then=None)
        return store.Step(self.actor, cell, state, "created", self.reason, review)
