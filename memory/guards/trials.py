"""What guards would make of a command or an edit, for the editor and the simulator. Nothing is recorded."""

from collections.abc import Collection, Iterable

from memory.models import Cell
from openmemo.guards.calls import Call
from openmemo.guards.disk import Disk
from openmemo.guards.matching import Match, Site, matches

ROOT, LONGEST = "/checkout", 4000


def try_command(rules: Iterable[Cell], tags: Collection[str], command: str) -> list[Match[Cell]]:
    """As if it were run at the top of the repository. Without the files, a wildcard matches only as it is written."""
    return matches(rules, Call("Bash", {"command": command}, ROOT, ROOT, Disk()), [Site(ROOT, tags)])


def try_edit(rules: Iterable[Cell], tags: Collection[str], path: str) -> list[Match[Cell]]:
    return matches(rules, Call("Edit", {"file_path": path}, ROOT, ROOT, Disk()), [Site(ROOT, tags)])
