"""What rules once said and say no longer. A checkout's own instruction file may still say it."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Q

from governance import tags
from governance.access import readable
from governance.actors import Actor
from governance.ciphers import keyring
from governance.models import Visibility
from memory.domain.state import Status
from memory.models import Cell, CellVersion
from openmemo.rules import wording
from openmemo.rules.outline import own_text

MOST = 2000


class Retired(NamedTuple):
    """Only a fingerprint: an agent may not read what was deleted or rejected."""

    id: UUID
    lines: int
    fingerprint: str
    projects: tuple[str, ...]
    replaced: bool  # Whether the rule stands in other words, or another in its place.


def retired_wordings(actor: Actor) -> list[Retired]:
    """Return the newest wordings of shared rules that were in force, or were rejected on import, and bind nobody."""
    in_force = Cell.objects.in_force().filter(visibility=Visibility.SHARED)
    versions = CellVersion.objects.filter(readable(actor), mandatory=True, visibility=Visibility.SHARED)
    versions = versions.filter(Q(status=Status.ACTIVE) | Q(status=Status.REJECTED, cell__status=Status.REJECTED))
    openable = ["", *keyring()]
    versions = versions.filter(cell__cipher_key__in=openable, payload__cipher_key__in=openable)
    versions = versions.exclude(cell__in=in_force, number=F("cell__version"))
    found: dict[Retired, None] = {}
    for version in versions.select_related("cell", "payload", "owner", "scene").order_by("-created_at")[:MOST]:
        then, now = version.as_cell(), version.cell
        lines, stands = wording.lines_of(own_text(then)), now.state.in_force and not now.lapsed
        if (then.status == Status.ACTIVE or then.layout) and not (stands and now.content == then.content):
            projects, replaced = tuple(tags.values(then.tags, "project")), stands or bool(now.superseded_by_id)
            found[Retired(now.id, len(lines), wording.fingerprint(lines), projects, replaced)] = None
    return list(found)
