"""Core blocks and the conversation log, and the one context that joins them with documents. All are cells."""

from dataclasses import replace
from typing import Any
from uuid import uuid4, uuid5

from django.db.models import Q

from governance import tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.models import Principal
from governance.text import canonical_json, clean_name
from memory.cells.keyed import set_keyed
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.context.budget import Loaded, load, whole
from memory.context.prompt_block import Context, assemble, size_of
from memory.domain.state import CHUNK, CORE, DOCUMENT, KEY, TIER, TURN, TierMetadata
from memory.models import Cell
from memory.models.cells import CellQuerySet
from memory.recall.hits import Hit
from memory.rules.delivery import Delivery, compatible_with_tags
from memory.storage import reads
from memory.storage.integrity import withhold_altered
from openmemo.rules.tags import admits

ALWAYS, RECENT = "a core block", "a recent turn"
MAX_BLOCKS = 20
RECENT_SHARE = 0.4  # Of what the rules and the core leave, when there is also a text to search by.


def blocks(actor: Actor) -> CellQuerySet:
    """Return the actor's core blocks, and people's. Another agent's would let it speak in this one's every turn."""
    trusted_owner = Q() if actor.is_person else Q(owner=actor.principal) | ~Q(owner__kind=Principal.Kind.AGENT)
    in_scope = compatible_with_tags([] if actor.is_person else [actor.tag("agent")])
    return reads.visible_cells(actor).live().with_related().filter(reads.in_tier(CORE), trusted_owner, in_scope)


def set_block(*, actor: Actor, name: str, draft: Draft, delete: bool = False) -> Outcome:
    """Write, replace or delete a core block. An owner has one block of a name for each scope."""
    name, given = clean_name("name", name, 60), draft.fields.get("tags", ())
    key = f"core {name} " + canonical_json(sorted(tags.within(given, *tags.RESTRICTING, "audience")))
    others = blocks(actor).filter(owner=actor.principal).exclude(reads.with_metadata({KEY: key}))
    if not (delete or actor.is_person) and others.filter(compatible_with_tags(given)).count() >= MAX_BLOCKS:
        raise Invalid(name=f"An agent may have at most {MAX_BLOCKS} core blocks, since all are always loaded.")
    fields = {"collection": "instruction", **draft.fields, "metadata": TierMetadata({TIER: CORE, "name": name})}
    return set_keyed(actor=actor, key=key, draft=replace(draft, fields=fields), delete=delete)


def log_turn(*, actor: Actor, conversation: str, role: str, draft: Draft) -> Outcome:
    """Append a turn. Each has a key of its own, so none is taken for a duplicate or for small talk."""
    conversation = clean_name("conversation", conversation)
    key = uuid5(actor.principal.pk, draft.idempotency_key) if draft.idempotency_key else uuid4()
    metadata = {TIER: TURN, KEY: f"turn {key}", "role": clean_name("role", role, 40), "session_id": conversation}
    fields = {**draft.fields, "cell_type": "conversation", "scene": conversation, "metadata": TierMetadata(metadata)}
    return write_cell(actor=actor, draft=replace(draft, fields=fields))


def turns(actor: Actor, conversation: str) -> CellQuerySet:
    own = Q() if actor.is_person else Q(owner=actor.principal)
    cells = reads.visible_cells(actor).live().with_related()
    return cells.filter(own, reads.in_scene(conversation), reads.in_tier(TURN))


def newest_cells(found: CellQuerySet, most: int) -> list[Cell]:
    """Return the newest cells first, withholding any that were altered."""
    return withhold_altered(found.order_by("-sequence")[:most])


def assemble_tiers(actor: Actor, *, conversation: str, recent: int, **task: Any) -> Context:
    """Build a context: the rules and the core whole, then recent turns, then whatever the text recalls."""

    def leading(reader: Actor, delivery: Delivery, room: int) -> list[Loaded]:
        loaded = blocks(reader).filter(delivery.memories).order_by("sequence")
        core = [whole(Hit(cell, why=[ALWAYS])) for cell in withhold_altered(loaded) if admits(cell.tags, delivery.tags)]
        room = int((room - sum(map(size_of, core))) * (RECENT_SHARE if task["text"].strip() else 1))
        latest: list[Loaded] = []
        for cell in newest_cells(turns(reader, conversation).filter(delivery.memories), recent):
            # A gap would read as if nothing had been said there.
            if not (fitting := load([Hit(cell, why=[RECENT])], room, size_of, squeeze=not latest)):
                break
            latest += fitting
            room -= size_of(fitting[0])
        return core + latest[::-1]

    return assemble(actor, leading=leading, **task)


def tier_of(loaded: Loaded) -> str:
    if loaded.hit.why in ([ALWAYS], [RECENT]):
        return "core" if loaded.hit.why == [ALWAYS] else "recent"
    kind = loaded.hit.cell.metadata.get(TIER)
    return "recall" if kind == TURN else "wiki" if kind in (DOCUMENT, CHUNK) else "memories"
