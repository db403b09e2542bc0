"""What an actor may do to a cell that it can read."""

from governance import access, ownership, tags
from governance.actors import Actor
from governance.errors import Conflict, Forbidden, Invalid
from governance.models import Key, Person, Principal, Role
from governance.text import printable
from memory.domain import scopes
from memory.domain.imported_source import SOURCE
from memory.domain.state import CHUNK, COLLECTION_OF_TYPE, DOCUMENT, LIVE, TIER, TURN, CellState, Priority, TierMetadata
from memory.models import Cell, Collection


def with_present_role(principal: Principal, key: Key | None) -> Actor:
    """The actor for work that a person asked for earlier. One who has left, or whose key has ended, is a viewer."""
    person = Person.objects.filter(principal=principal, is_active=True).first()
    if not person or (key and key.state != "active"):
        return Actor(principal, Role.VIEWER, key)
    return Actor.of(person, key)


def require_changeable(actor: Actor, cell: Cell) -> None:
    actor.require_writer()
    access.require_same_end_user(actor, cell.end_user_id)
    if cell.is_locked and not actor.can_review:
        raise Forbidden(
            "Only a person can change a mandatory, protected or critical entry. "
            f"Ask for the change with POST /api/v1/cells/{cell.id}/proposals.",
            code="locked",
        )
    if cell.metadata.get(TIER) == TURN and not actor.can_review:
        raise Forbidden("The conversation log is append-only. Only a person can change or remove a turn.")
    if not access.may_write(actor, cell):
        raise Forbidden("Only its owner, its editors and reviewers can change this entry. Propose the change.")


def require_no_document(cell: Cell) -> None:
    """Raise Conflict if the cell heads a document: its chunks would stay as they are, and as visible."""
    if cell.metadata.get(TIER) == DOCUMENT:
        raise Conflict(f"This entry heads a document. Change that as a whole, at /documents/{cell.id}.")


def require_fits_document(cell: Cell, state: CellState) -> None:
    """Raise Conflict if a part would reach other agents than its document does, whose page would then be wrong."""
    if cell.metadata.get(TIER) != CHUNK or state.status not in LIVE:
        return
    head = Cell.objects.live().filter(pk=cell.metadata["document"]).first()
    if not head or _reach_of(state) != _reach_of(head.state):
        address = f"/documents/{cell.metadata['document']}"
        raise Conflict(f"This is a part of a document, and reaches only whom that does. See {address}.")


def _reach_of(state: CellState) -> tuple[object, ...]:
    return *_access_of(state), tags.within(state.tags, *tags.RESTRICTING)


def require_no_forgery(state: CellState, cell: Cell | None = None) -> None:
    """Raise Invalid if a tier's metadata is set outside its service. Citations and what always loads rest on it."""
    old = cell.metadata if cell else {}
    if TIER in state.metadata or TIER in old:
        if state.metadata != old and not isinstance(state.metadata, TierMetadata):
            raise Invalid(metadata="That of a document, a core block or a turn is set through their own routes.")
        if state.mandatory:
            raise Invalid(mandatory="A part of a document, a core block or a turn cannot be a rule. Copy its text.")


def require_reason(cell: Cell, reason: str) -> None:
    if cell.protected and not reason.strip():
        raise Invalid(reason="This entry is protected, so a change needs a reason.")


def require_allowed(actor: Actor, state: CellState, cell: Cell | None = None) -> None:
    """Raise Forbidden or Invalid unless the actor may create `state`, or take `cell` to it."""
    require_in_bounds(actor, state, cell)
    leaves = cell and cell.cipher_key and state.collection != cell.collection_id
    if leaves and not actor.can_review and Collection.objects.filter(pk=state.collection, cipher_key="").exists():
        raise Forbidden("Moving this entry out of its collection would decrypt it, which only a person can do.")
    # An agent's rule is only a proposal, so a person sees these flags before they count.
    if not actor.can_review and not state.mandatory and (state.protected or state.priority == Priority.CRITICAL):
        raise Forbidden("Only a person can make an entry protected or critical.", code="locked")
    if cell and not access.controls(actor, cell) and _access_of(state) != _access_of(cell.state):
        raise Forbidden("Only its owner and reviewers can change an entry's visibility, audience or editors.")


def require_in_bounds(actor: Actor, state: CellState, cell: Cell | None = None) -> None:
    """Check what `state` names, which binds even a proposal."""
    access.require_same_end_user(actor, state.end_user_id)
    access.require_projects(actor, set(state.tags) ^ set(cell.tags if cell else ()))
    require_collection(state.collection)
    if added := {*state.overrides} - {*(cell.state.overrides if cell else ())}:
        _require_overridable(actor, state, added, cell)
    if added := {*state.owners} - {*(cell.state.owners if cell else ())}:
        ownership.require_reviewers(added)
    # It puts headings into the block of rules, where no review would show them.
    if not (actor.can_review or actor.is_sync) and state.metadata.get(SOURCE) not in (
        None,
        cell and cell.metadata.get(SOURCE),
    ):
        raise Invalid(metadata=f"Only an import sets {SOURCE}.")


def _require_overridable(actor: Actor, state: CellState, ids: set[str], cell: Cell | None) -> None:
    rules = Cell.objects.filter(access.readable(actor), pk__in=ids).in_force().exclude(pk__in=[cell.id] if cell else [])
    if len(rules) < len(ids):
        raise Invalid(overrides="Each must be the id of another rule in force.")
    if not all(scopes.is_narrower(state, rule) for rule in rules):
        raise Invalid(
            overrides="An exception must be narrower than its rule. Limit it to a project, an agent or files."
        )


def require_collection(name: str) -> None:
    if name not in COLLECTION_OF_TYPE.values() and not Collection.objects.filter(pk=name).exists():
        known = ", ".join(Collection.objects.values_list("name", flat=True))
        raise Invalid(collection=f"Unknown collection '{printable(name)}'. Use one of: {known}.")


def _access_of(state: CellState) -> tuple[str, set[str]]:
    return state.visibility, tags.within(state.tags, *tags.ACCESS)
