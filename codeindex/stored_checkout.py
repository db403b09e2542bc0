"""A checkout as the database has it."""

from collections.abc import Collection
from typing import Any
from uuid import uuid5

from django.db.models import QuerySet
from django.utils import timezone

from codeindex.models import Checkout, File
from codeindex.parses import last_part
from openmemo.code.facts import short_hash
from openmemo.code.symbols import Symbol

DISK, SYNC, SCAN = "disk", "sync", "scan"
LONGEST_OUTLINE = 20_000


class Stored:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.repository = checkout, checkout.repository
        self.basis = SCAN if self.repository.path and not checkout.holder_id else SYNC
        self.read: dict[str, File | None] = {}

    @property
    def files(self) -> QuerySet[File]:
        heavy = ("parse__definitions", "parse__imports", "parse__source", "parse__names")
        return self.checkout.files.select_related("parse").defer(*heavy)

    def refresh(self, paths: Collection[str]) -> bool:
        return False

    def look_further(self) -> bool:
        return False

    def forget(self) -> None:
        self.read.clear()

    def load(self, paths: Collection[str]) -> list[File]:
        if missing := set(paths) - self.read.keys():
            found = self.files.filter(pk__in=[uuid5(self.checkout.id, path) for path in missing])
            self.read |= dict.fromkeys(missing) | {file.path: file for file in found}
        return [file for path in paths if (file := self.read[path])]

    def file(self, path: str) -> File | None:
        return next(iter(self.load([path])), None)

    def having(self, name: str) -> list[File]:
        """Files with a symbol whose name ends as this one does."""
        return list(self.files.filter(parse__names__contains=[last_part(name)]).order_by("path"))

    @property
    def provenance(self) -> dict[str, Any]:
        checked = timezone.now() if self.basis == DISK else self.checkout.checked_at
        return {"checked_against": self.basis, "branch": self.checkout.branch_name, "checked_at": checked}


def symbol_in(file: File | None, name: str) -> Symbol | None:
    """Return the named symbol. No name stands for the file, which changes with its outline, not with every line."""
    if name or not (file and file.parse):
        return file.symbols.get(name) if file else None
    found = file.symbols.values()
    exposed = [symbol for symbol in found if not _is_local(file, symbol)]
    hashed = short_hash(*sorted(f"{symbol.name} {symbol.signature_hash}" for symbol in exposed))
    outline = "\n".join(symbol.signature for symbol in exposed)[:LONGEST_OUTLINE]
    return Symbol("", "file", outline, hashed, "", 1, max((symbol.line_end for symbol in found), default=1))


def _is_local(file: File, symbol: Symbol) -> bool:
    outer = file.symbols.get(symbol.name.rpartition(".")[0])
    return bool(outer and (outer.kind.endswith(("function", "method")) or _is_local(file, outer)))
