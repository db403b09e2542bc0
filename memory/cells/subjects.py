from collections.abc import Iterable
from typing import Any

from governance import tags
from governance.models import Visibility
from memory.models import Cell


def concerning(*cells: Cell, more_tags: Iterable[str] = ()) -> dict[str, Any]:
    """A review's `scope` and `rule_ids`, if it is about these cells."""
    carried = {*more_tags, *(tag for cell in cells for tag in cell.tags)}
    scope = tags.within(carried, "project", "agent") | {f"agent:{name}" for name in tags.values(carried, "audience")}
    private = (cell.owner for cell in cells if cell.visibility == Visibility.PRIVATE)
    scope |= {f"agent:{owner.handle}" for owner in private if owner.is_agent}
    return {"scope": sorted(scope), "rule_ids": [cell.id for cell in cells if cell.mandatory]}
