"""Reading an export. Every line is checked and set aside first, and then all of it is added, or nothing."""

import json
import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from governance import audit
from governance.actors import Actor
from governance.api.base import validate
from governance.errors import Invalid, Refusal
from governance.extensions import EXPORT_KINDS
from governance.locks import advisory_lock
from governance.text import printable, storage_problem
from memory.models import Cell
from memory.transfer import agents
from memory.transfer.format import FORMAT, VERSION, ImportState, Json

MOST_PROBLEMS = 100
AT_ONCE = 200
Parsed = tuple[str, Json]  # A kind of record, and the record.


@dataclass
class Report:
    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    problems: list[tuple[int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    new_lines: set[int] = field(default_factory=set)


def _numbered_lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    return ((number, raw) for number, raw in enumerate(file, 1) if raw.strip())


def _parse(raw: bytes) -> Parsed:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a number")

    try:
        record = json.loads(raw.decode("utf-8-sig"), parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"It is not JSON in UTF-8: {getattr(error, 'msg', error)}.") from error
    name = record.get("type") if isinstance(record, dict) else None
    if name not in ("header", "end", *EXPORT_KINDS):
        raise Invalid(type=f"Must be one of: {', '.join(EXPORT_KINDS)}.")
    # Part by part, since the limit on nesting is a field's own.
    parts = (part for value in record.values() for part in (value if isinstance(value, list) else [value]))
    inner = (item for part in parts for item in (part.values() if isinstance(part, dict) else [part]))
    if problem := next(filter(None, map(storage_problem, inner)), None):
        raise Refusal(problem)
    shape: Any = EXPORT_KINDS[name].shape if name in EXPORT_KINDS else None
    return str(name), validate(shape, record) if shape else record


def _require_header(raw: bytes) -> None:
    if raw[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise Refusal("The file is in UTF-16, as PowerShell's > makes it. Export with `openmemo export FILE`.")
    if not raw:
        raise Refusal("The file is empty.")
    try:
        name, header = _parse(raw)
    except Invalid:  # JSON, but another program's.
        name, header = "", {}
    if name != "header" or header.get("format") != FORMAT:
        raise Refusal("This is not the header of an OpenMemo export.")
    if header.get("version") != VERSION:
        version = printable(json.dumps(header.get("version")))
        raise Refusal(f"Its format is version {version}, and this OpenMemo reads {VERSION}.")


def _parsed(lines: Iterator[tuple[int, bytes]], importing: ImportState) -> Iterator[tuple[int, Parsed | Refusal]]:
    """Parse some lines ahead, so that one query finds which of their cells are stored here."""
    while batch := list(islice(lines, AT_ONCE)):
        parsed: dict[int, Parsed | Refusal] = {}
        for number, raw in batch:
            try:
                parsed[number] = _parse(raw)
            except Refusal as refusal:
                parsed[number] = refusal
        ids = [line[1]["id"] for line in parsed.values() if isinstance(line, tuple) and line[0] == "cell"]
        importing.stored_versions = dict(Cell.objects.filter(pk__in=ids).values_list("pk", "version"))
        yield from parsed.items()


def _examine(file: IO[bytes], importing: ImportState, new: IO[bytes]) -> Report:
    """Check every line, and pickle into `new` the records that this store lacks."""
    report, lines, ended = Report(notes=importing.notes), _numbered_lines(file), False
    needed: dict[tuple[Any, UUID], int] = {}
    number, raw = next(lines, (1, b""))
    try:
        _require_header(raw)
    except Refusal as refusal:
        return Report(problems=[(number, refusal.message)])
    for number, line in _parsed(lines, importing):
        try:
            if isinstance(line, Refusal):
                raise line
            name, record = line
            if not (ended := name == "end") and name != "header":
                _examine_record(name, record, number, importing, report)
                if number in report.new_lines:
                    pickle.dump(line, new)
                needed |= dict.fromkeys(EXPORT_KINDS[name].needs(record), number)
            elif ended and record.get("counts") != {kind: counts.total() for kind, counts in report.counts.items()}:
                report.notes.append("The file does not have the number of records that it was written with.")
        except Refusal as refusal:
            report.problems.append((number, refusal.message))
        if len(report.problems) >= MOST_PROBLEMS:
            return report
    if not ended:
        report.problems.append((number, "The file stops here, without its last line. It was cut short."))
    for (model, id), number in needed.items() if not report.problems else ():
        if id not in importing.seen and not model.objects.filter(pk=id).exists():
            report.problems.append((number, f"It points to {id}, which is neither in the file nor stored here."))
    return report


def _examine_record(name: str, record: Json, number: int, importing: ImportState, report: Report) -> None:
    if record.get("id") in importing.seen:
        raise Invalid(id="An earlier line has the same id.")
    importing.check_agents_in(record)
    importing.seen.update(filter(None, [record.get("id")]))
    report.counts[name][outcome := EXPORT_KINDS[name].examine(record, importing)] += 1
    if outcome != "kept" and record.get("id"):
        importing.together.add(record["id"])
    if outcome == "added":
        report.new_lines.add(number)
    elif outcome == "kept":
        report.notes.append(f"Line {number}: this {name} differs from the one stored here, which is kept.")


def import_file(*, actor: Actor, file: IO[bytes], dry_run: bool = False, allow_plaintext: bool = False) -> Report:
    """Add an export's new records and return a report. A dry run, or any bad line, adds nothing."""
    with (
        audit.refusals(actor, "store.import"),
        advisory_lock("import"),
        tempfile.TemporaryFile(dir=settings.HOME.path) as new,
    ):
        actor.require_admin("import")
        report = _examine(file, importing := ImportState(actor, allow_plaintext), new)
        if unknown := agents.undescribed(importing) if report.new_lines else []:
            report.notes.append(
                f"The export does not say which agents had a key of their own, so no any-agent key can act as these: "
                f"{', '.join(unknown[:20])}{' and more' if unknown[20:] else ''}. An admin can allow it under Agents."
            )
        if dry_run or report.problems or not report.new_lines:
            return report
        with transaction.atomic():
            agents.reserve(unknown)
            new.seek(0)
            for name, record in (pickle.load(new) for _ in report.new_lines):
                EXPORT_KINDS[name].add(record, importing)
            for finish in importing.last:
                finish()
            audit.record(actor, "store.import", records=len(report.new_lines))
    return report
