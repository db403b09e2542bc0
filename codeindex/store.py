"""Bringing a checkout up to date with some readings. On the tracked one, that also writes history and opens reviews."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid5

from django.db import connection
from django.utils import timezone

from codeindex import pending
from codeindex.models import Checkout, File, Parse, Symbol, SymbolVersion
from codeindex.parses import parse_id
from codeindex.repositories import ATTEMPTS
from governance import audit
from governance.actors import Actor
from governance.sql import insert
from openmemo.code import symbols

HEAVY = ("definitions", "imports", "source", "names")


class Reading(NamedTuple):
    """A text that has been parsed, by its hash; or why there is none."""

    file_hash: str = ""
    skipped: str = ""
    stamp: str = ""


def file_id(checkout: Checkout, path: str) -> UUID:
    return uuid5(checkout.id, path)


def record(*, actor: Actor, checkout: Checkout, readings: Mapping[str, Reading | None]) -> int:
    """Store readings, with None for a file that has gone. Returns how many changed. Needs the repository's lock."""
    assert connection.in_atomic_block
    repository, now = checkout.repository, timezone.now()
    old = File.objects.select_related("parse").defer(*(f"parse__{name}" for name in HEAVY))
    files = {file.path: file for file in old.filter(pk__in=[file_id(checkout, path) for path in readings])}
    ids = {path: parse_id(repository, path, reading.file_hash) for path, reading in readings.items() if reading}
    parses = Parse.objects.defer(*HEAVY).in_bulk(ids.values())
    kept, changed, count = [], {}, 0
    for path, reading in readings.items():
        file = files.get(path) or File(id=file_id(checkout, path), checkout=checkout, path=path)
        before, was = file.symbols, (file.file_hash, file.skipped)
        if reading:
            _apply_reading(file, reading, parses.get(ids[path]))
            kept.append(file)
        count += was != ((file.file_hash, file.skipped) if reading else ("", ""))
        if _hashes_of(before) != _hashes_of(after := file.symbols if reading else {}) or not reading:
            changed[path] = after
            file.changed_at, file.unobserved = now, ATTEMPTS if repository.observed and checkout.is_tracked else 0
    File.objects.filter(pk__in=[file.pk for file in files.values()]).delete()
    insert(kept)
    if checkout.is_tracked and changed:
        versions = _write_history(actor, checkout, changed, now)
        audit.record(actor, "code.record", repository.id, name=repository.name, files=len(changed), symbols=versions)
    if checkout.is_tracked and count:
        pending.review_stale_cells(checkout, list(readings))
    return count


def _apply_reading(file: File, reading: Reading, parse: Parse | None) -> None:
    file.file_hash, file.stamp = reading.file_hash, reading.stamp
    file.skipped, file.error_line = (parse.refusal, parse.error_line) if parse else (reading.skipped, None)
    if parse and not file.skipped and _is_usable(parse, file.parse):
        file.parse = parse


def _is_usable(new: Parse, old: Parse | None) -> bool:
    """An error that costs no symbol is let pass."""
    return not (new.error_line and old) or bool(old.error_line) or old.symbols.keys() <= new.symbols.keys()


def _hashes_of(found: Mapping[str, symbols.Symbol]) -> dict[str, tuple[str, str]]:
    return {name: (symbol.signature_hash, symbol.body_hash) for name, symbol in found.items()}


def _change_to(row: Symbol, found: symbols.Symbol | None) -> str | None:
    if row.is_gone:
        return "added" if found else None
    return symbols.change_between(row, found) if found else "removed"


def _write_history(
    actor: Actor, checkout: Checkout, files: Mapping[str, Mapping[str, symbols.Symbol]], now: datetime
) -> int:
    repository = checkout.repository
    stored = {(row.path, row.name): row for row in repository.symbols.filter(path__in=files)}
    present = {(path, name): symbol for path, found in files.items() for name, symbol in found.items()}
    new: list[Symbol] = []
    edited: list[Symbol] = []
    versions = []
    for place in {**stored, **present}:
        found = present.get(place)
        row = stored.get(place) or Symbol(
            id=Symbol.id_of(repository, *place),
            repository=repository,
            path=place[0],
            name=place[1],
            version=0,
            is_gone=True,
        )
        if not (change := _change_to(row, found)):
            continue
        row.appeared_at = now if row.is_gone else row.appeared_at
        row.is_gone, row.version, row.changed_at = not found, row.version + 1, now
        if found:
            row.kind, row.signature = found.kind, found.signature
            row.signature_hash, row.body_hash = found.signature_hash, found.body_hash
        (edited if place in stored else new).append(row)
        columns = {name: getattr(row, name) for name in ("signature", "signature_hash", "body_hash")}
        versions.append(
            SymbolVersion(**actor.attribution, **columns, symbol=row, number=row.version, change=change, created_at=now)
        )
    insert(new)
    moving = [field.name for field in Symbol._meta.concrete_fields if not field.primary_key]
    Symbol.objects.bulk_create(edited, 500, update_conflicts=True, update_fields=moving, unique_fields=["id"])
    insert(versions)
    return len(versions)
