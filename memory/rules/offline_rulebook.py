"""The rule book as one caller may keep it, to match rules by itself while the server is away."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from governance import tags
from governance.actors import Actor
from governance.models import Visibility
from memory.models import Cell
from memory.rules import vocabulary
from memory.rules.delivery import candidates, in_dimension
from memory.storage import rulebook
from openmemo.rules.detection import Cue


@dataclass(frozen=True)
class Copy:
    revision: UUID
    tags: set[str]
    own: list[Cell]
    # The same for every agent of a key, so they are left out for a caller that has them.
    common: list[Cell] | None
    cues: list[Cue] | None


def copy_for(actor: Actor, known: UUID | None) -> Copy:
    revision = rulebook.revision()  # First: a change that comes meanwhile then makes the copy look old, not new.
    stated = {*(actor.key.fixed_tags if actor.key else ()), *([] if actor.is_person else [actor.tag("agent")])}
    wanted = Q(mandatory=True) & in_dimension(stated, "agent")
    if known == revision:
        wanted &= ~Q(visibility=Visibility.SHARED, scope__contains=[tags.unrestricted("agent")])
    rules = [rule for rule in candidates(actor, stated, wanted) if _reaches(rule, stated)]
    own = [rule for rule in rules if not _is_common(rule)]
    if known == revision:
        return Copy(revision, stated, own, None, None)
    return Copy(revision, stated, own, list(filter(_is_common, rules)), vocabulary.listed_cues())


def _reaches(rule: Cell, stated: set[str]) -> bool:
    named = tags.within(rule.tags, "agent")
    return not named or bool(named & stated)


def _is_common(rule: Cell) -> bool:
    return rule.visibility == Visibility.SHARED and not tags.within(rule.tags, "agent")
