"""The rule book as one caller may keep it, to match rules by itself while the server is away."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from governance import tags
from governance.actors import Actor
from governance.ciphers import Undecryptable, keyring
from governance.models import Visibility
from memory.domain.state import OF_RULES
from memory.models import Cell
from memory.rules import vocabulary
from memory.rules.delivery import candidate_rows, candidates, in_dimension
from memory.rules.retired_wordings import Retired, retired_wordings
from memory.storage import rulebook
from openmemo.rules.detection import Cue

UNREADABLE = "A rule applies here, but the server has lost the key to its text. Tell the user before you go on."
WITHOUT_TEXT = ("id", "version", "sequence", "priority", "visibility", "tags", "paths", "expires_at", *OF_RULES)


@dataclass(frozen=True)
class Copy:
    revision: UUID
    tags: set[str]
    own: list[Cell]
    # The same for every agent of a key, so they are left out for a caller that has them.
    common: list[Cell] | None
    cues: list[Cue] | None
    retired: list[Retired] | None


def copy_for(actor: Actor, known: UUID | None) -> Copy:
    revision = rulebook.revision()  # First: a change that comes meanwhile then makes the copy look old, not new.
    stated = {*(actor.key.fixed_tags if actor.key else ()), *([] if actor.is_person else [actor.tag("agent")])}
    wanted = Q(mandatory=True) & in_dimension(stated, "agent")
    if known == revision:
        wanted &= ~Q(visibility=Visibility.SHARED, scope__contains=[tags.unrestricted("agent")])
    rules = [rule for rule in _readable_or_not(actor, stated, wanted) if _reaches(rule, stated)]
    own = [rule for rule in rules if not _is_common(rule)]
    if known == revision:
        return Copy(revision, stated, own, None, None, None)
    common = list(filter(_is_common, rules))
    return Copy(revision, stated, own, common, vocabulary.listed_cues(), retired_wordings(actor))


def _readable_or_not(actor: Actor, stated: set[str], wanted: Q) -> list[Cell]:
    """A rule whose key is lost keeps its triggers and says so, and costs no other rule its place in the copy."""
    try:
        return candidates(actor, stated, wanted)
    except Undecryptable:
        openable = Q(cipher_key__in=["", *keyring()])
        lost = candidate_rows(actor, stated, wanted & ~openable).values(*WITHOUT_TEXT)
        return [*candidates(actor, stated, wanted & openable), *(Cell(content=UNREADABLE, **row) for row in lost)]


def _reaches(rule: Cell, stated: set[str]) -> bool:
    named = tags.within(rule.tags, "agent")
    return not named or bool(named & stated)


def _is_common(rule: Cell) -> bool:
    return rule.visibility == Visibility.SHARED and not tags.within(rule.tags, "agent")
