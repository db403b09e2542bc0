"""A file that is about to be stored, and how it relates to the documents that are."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db.models import Q

from governance import access, audit, tags
from governance.actors import Actor
from governance.models import Visibility
from governance.text import clean_name
from memory.documents import loaders, reads
from memory.documents.likeness import MUCH, shares_in_common, unnumbered
from memory.domain.state import LIVE, Changes
from memory.models import Cell
from memory.storage.reads import with_metadata


@dataclass(frozen=True)
class File:
    name: str
    read: loaders.Read

    @classmethod
    def of(cls, actor: Actor, name: str, raw: bytes, fields: Changes) -> "File":
        """Read a file that the actor may store with these fields. Raises Unreadable."""
        with audit.refusals(actor, "document.ingest"):
            actor.require_writer()
            access.require_projects(actor, fields.get("tags", ()))
        name = clean_name("name", re.sub(r"^(\./)+", "", name.replace("\\", "/")))
        return cls(name, loaders.read(name, raw))

    @property
    def title(self) -> str:
        return " ".join(self.read.title.split())[:200] or PurePosixPath(self.name).stem

    def is_newer_copy_of(self, head: Cell) -> bool:
        """Two projects' READMEs may share most of their text, so the title counts too."""
        return self.title == head.metadata["title"] and min(self._shares_with(head)) >= MUCH

    def overlaps(self, head: Cell) -> bool:
        return max(self._shares_with(head)) >= MUCH

    def narrower_copy(self, actor: Actor, fields: Changes) -> Cell | None:
        """A document, even a deleted one, with this name or title and much of this text, that fewer agents get."""
        names = {"name": self.name}, {"name": unnumbered(self.name)}, {"title": self.title}
        alike = Q(*map(with_metadata, names), _connector=Q.OR)
        is_for_all = not tags.within(fields.get("tags", ()), *tags.RESTRICTING)
        for head in [*reads.heads(actor).filter(alike), *reads.gone(actor).filter(alike)]:
            has_limits = is_for_all and tags.within(head.tags, *tags.RESTRICTING)
            if (head.visibility != Visibility.SHARED or has_limits) and self.overlaps(head):
                return head
        return None

    def _shares_with(self, head: Cell) -> list[float]:
        old = (cell.content for cell in reads.chunks_with_status(head, head.status, *LIVE))
        return shares_in_common(old, (chunk.content for chunk in self.read.chunks))
