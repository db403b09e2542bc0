"""Which two cells can contradict each other, and when confidence may settle it. No database."""

from datetime import timedelta

from governance import tags
from governance.constitution import Conflicts
from memory.cells import compatible_wording
from memory.cells.succession import can_supersede, lasts_as_long, reaches, readers_of
from memory.domain import scopes
from memory.domain.passages import sentences
from memory.domain.state import CellType
from memory.models import Cell

CLEAR = 0.9
SAME_TIME = timedelta(days=1)
ABOUT = ("situation", "person")  # On a memory, these say what it is about.


def can_conflict(a: Cell, b: Cell) -> bool:
    """Whether one agent could be given both, about one thing. What is about an end user meets nothing else."""
    if a.end_user_id != b.end_user_id:
        return False
    in_common = readers_of(a) & {*readers_of(b), *b.owner.groups} or readers_of(b) & set(a.owner.groups)
    if not (scopes.overlap(a, b) and (reaches(a, b) or reaches(b, a) or in_common)):
        return False
    if a.mandatory and b.mandatory:
        return True
    if a.layout and b.layout and a.layout.project == b.layout.project:  # What a team's files describe, they mean.
        return False
    subjects = [[tags.within(cell.tags, name) for cell in (a, b)] for name in ABOUT]
    subjects.append([set(cell.places) for cell in (a, b)])
    subjects.append([compatible_wording.environments(cell.scene.name if cell.scene else "") for cell in (a, b)])
    return all(in_a & in_b for in_a, in_b in subjects if in_a and in_b)


def weaker(a: Cell, b: Cell, score: float, policy: Conflicts) -> Cell | None:
    """The one that may be superseded without a person, provided that no person has written it."""
    loser, winner = sorted((a, b), key=lambda cell: cell.confidence)
    gap = round(winner.confidence - loser.confidence, 9)  # In floats, 0.95 - 0.8 is under 0.15.
    settled = (
        policy.supersede_weaker
        and score >= CLEAR
        and gap >= policy.confidence_gap
        and loser.owner_id == winner.owner_id
        and not (loser.is_locked or winner.mandatory)
        and can_supersede(winner, loser)
        and (loser.scene_id == winner.scene_id or not (loser.scene_id and winner.scene_id))
        and lasts_as_long(winner, loser)
        and len(sentences(loser.content)) == 1  # Its other sentences may still be true.
        and not compatible_wording.may_be_a_list(a.content, b.content)
        and not _time_may_explain(loser, winner)
    )
    return loser if settled else None


def _time_may_explain(loser: Cell, winner: Cell) -> bool:
    """The weaker may be the later news; and what happened on two days can differ and be true."""
    later_by = loser.observed_at - winner.observed_at
    dated = loser.cell_type == CellType.OBSERVATION or compatible_wording.is_event(loser.content)
    return (abs(later_by) if dated else later_by) > SAME_TIME
