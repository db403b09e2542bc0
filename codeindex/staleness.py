"""Holding an anchor against the code as it is."""

import hashlib
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from types import SimpleNamespace

from codeindex.models import File, Symbol
from codeindex.stored_checkout import Stored, symbol_in
from memory.domain.state import Anchor
from openmemo.code import symbols

MOVED, VANISHED = "moved", "vanished"
NO_BODY = hashlib.sha256().hexdigest()[:16]
AT_ONE_TIME = timedelta(minutes=10)


@dataclass(frozen=True)
class Finding:
    anchor: Anchor
    code: Stored
    change: str | None
    file: File | None = None  # Where it is now.
    symbol: symbols.Symbol | None = None

    @property
    def pinned(self) -> Anchor | None:
        return _pin(self.code, self.file, self.symbol) if self.file and self.symbol else None


def _pin(code: Stored, file: File, symbol: symbols.Symbol) -> Anchor:
    place = {"repository": code.repository.name, "path": file.path, "symbol": symbol.name}
    hashes = {"signature_hash": symbol.signature_hash, "body_hash": symbol.body_hash}
    return place | hashes | ({} if code.checkout.is_tracked else {"branch": code.checkout.branch_name})


def examine(code: Stored, anchors: Iterable[Anchor]) -> list[Finding]:
    anchors = list(anchors)
    paths = {anchor["path"] for anchor in anchors}
    changed = code.refresh(paths)
    code.load(paths)
    if changed and not all(symbol_in(code.file(anchor["path"]), anchor["symbol"]) for anchor in anchors):
        code.look_further()
    return [_finding(code, anchor) for anchor in anchors]


def _finding(code: Stored, anchor: Anchor) -> Finding:
    file = code.file(anchor["path"])
    if symbol := symbol_in(file, anchor["symbol"]):
        return Finding(anchor, code, symbols.change_between(SimpleNamespace(**anchor), symbol), file, symbol)
    if moved := _successor(code, anchor):
        if code.refresh([moved[0].path]):
            return _finding(code, anchor)
        return Finding(anchor, code, MOVED, *moved)
    return Finding(anchor, code, VANISHED, file)


def _successor(code: Stored, anchor: Anchor) -> tuple[File, symbols.Symbol] | None:
    """The same code elsewhere, or under another name. A guess would be a made-up fact, so it has to be the only one."""
    for likeness in (_same_code(code, anchor), _moved_or_renamed(code, anchor)):
        found = list(likeness)
        named_alike = [pair for pair in found if posixpath.basename(pair[0].path) == posixpath.basename(anchor["path"])]
        if len(only := found if len(found) == 1 else named_alike) == 1:
            return only[0]
    return None


def _same_code(code: Stored, anchor: Anchor) -> Iterator[tuple[File, symbols.Symbol]]:
    name = anchor["symbol"]
    if not name:  # A file is found by a symbol that it had.
        had = code.repository.symbols.filter(path=anchor["path"]).order_by("-changed_at", "name").first()
        name = had.name if had else ""
    for file in code.having(name) if name else ():
        found = symbol_in(file, anchor["symbol"])
        if found and not symbols.change_between(SimpleNamespace(**anchor), found):
            yield file, found


def _moved_or_renamed(code: Stored, anchor: Anchor) -> Iterator[tuple[File, symbols.Symbol]]:
    """Moved and edited, or renamed. Without the times, every `main` would pass for every other."""
    name, repository = anchor["symbol"], code.repository
    if not (old := repository.symbols.filter(pk=Symbol.id_of(repository, anchor["path"], name)).first()):
        return
    alike = [
        (file, found)
        for file in code.having(name)
        if (found := file.symbols.get(name))
        and (found.signature_hash == anchor["signature_hash"] or found.body_hash == anchor["body_hash"] != NO_BODY)
    ]
    if (home := code.file(anchor["path"])) and anchor["body_hash"] != NO_BODY:
        alike += [(home, symbol) for symbol in home.symbols.values() if symbol.body_hash == anchor["body_hash"]]
    rows = Symbol.objects.in_bulk([Symbol.id_of(repository, file.path, found.name) for file, found in alike])
    for file, found in alike:
        row = rows.get(Symbol.id_of(repository, file.path, found.name))
        if not row or row.is_gone or (old.is_gone and _appeared_when_removed(row, old)):
            yield file, found


def _appeared_when_removed(new: Symbol, gone: Symbol) -> bool:
    # While the first scan runs everything is new, so it must also be later than the last sight of the old one.
    last_seen = gone.versions.filter(number=gone.version - 1).values_list("created_at", flat=True).get()
    return last_seen < new.appeared_at and abs(new.appeared_at - gone.changed_at) < AT_ONE_TIME
