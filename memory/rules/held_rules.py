"""Whether a caller already holds every rule of a task. It is asked before each tool call, so it reads no rule."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from governance.models import Visibility
from memory.domain.state import Status
from memory.models import Cell
from memory.storage import rulebook
from openmemo.rules.matching import Situation, applies

NEVER_HELD = ""


class Triggers(NamedTuple):
    tags: tuple[str, ...]
    paths: tuple[str, ...]


def tags_if_all_held(admitted: Q, situation: Situation, marks: Collection[str]) -> set[str] | None:
    """Return the tags of the `admitted` rules that apply if `marks` names each, and None if only reading can tell."""
    groups = _marks_by_triggers(rulebook.revision(), admitted)
    applying = [triggers for triggers in groups if applies(triggers, situation)]
    held = set(marks) - {NEVER_HELD}
    return (
        {tag for found in applying for tag in found.tags} if all(groups[found] <= held for found in applying) else None
    )


@lru_cache(maxsize=256)
def _marks_by_triggers(revision: UUID, admitted: Q) -> dict[Triggers, set[str]]:
    """Whoever may read them. A rule that is restricted, or that may come with a note, always has to be read."""
    rules = Cell.objects.filter(admitted, mandatory=True, status=Status.ACTIVE)
    groups: dict[Triggers, set[str]] = defaultdict(set)
    rows = rules.values_list("id", "version", "tags", "paths", "visibility", "anchors", "overrides", named=True)
    overridden = {id for row in rows for id in row.overrides or ()}
    for row in rows:
        plain = row.visibility == Visibility.SHARED and not (row.anchors or row.overrides or str(row.id) in overridden)
        groups[Triggers(tuple(row.tags), tuple(row.paths))].add(f"{row.id}:{row.version}" if plain else NEVER_HELD)
    if Cell.objects.filter(withheld=True).exists():  # Its row may no longer say what it is for.
        groups[Triggers((), ())].add(NEVER_HELD)
    return dict(groups)
