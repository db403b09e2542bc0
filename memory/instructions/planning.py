"""What an import would change: entries against earlier imports, against each other, and against the rules in force."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from governance import tags
from governance.actors import Actor
from governance.errors import Refusal
from governance.models import Principal, Visibility
from governance.text import clean_name, normalised
from memory.cells import reads
from memory.cells.state import LIVE, CellState, Status
from memory.inference.errors import ModelUnavailable
from memory.instructions.entries import Entry, Reader
from memory.judge import DUPLICATE, compare, compare_with_each, quantities
from memory.judge.comparison import LABEL
from memory.judge.judgement import COMPATIBLE
from memory.models import Cell, RuleImport
from memory.rules import holds, matching, nomination, vocabulary
from memory.safety.suspicion import is_suspect
from openmemo.instructions import GENERATED
from openmemo.rules.globs import expand
from openmemo.rules.tags import fold

SOURCE = "openmemo_source"
REMOVED = "It was removed from its file."
ALIKE = 0.6


@dataclass
class Plan:
    project: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def loaded(cls, stored: Mapping[str, Any]) -> "Plan":
        return cls(stored["project"], [Entry(**each) for each in stored["entries"]], stored["notes"])

    def present(self) -> dict[str, Any]:
        shown: list[dict[str, Any]] = [
            asdict(entry) | {"index": i, "tags": tags.to_mapping(entry.tags)} for i, entry in enumerate(self.entries)
        ]
        pairs = [
            {"entry": {name: entry[name] for name in ("index", "file", "line", "content")}, **finding}
            for entry in shown
            for finding in entry["findings"]
        ]
        return {
            "project": self.project or None,
            "entries": [each for each in shown if each["status"] != "removed"],
            "removed": [each for each in shown if each["status"] == "removed"],
            "conflicts": [each for each in pairs if each["verdict"] != DUPLICATE],
            "duplicates": [each for each in pairs if each["verdict"] == DUPLICATE],
            "notes": self.notes,
        }


def state_of(entry: Entry) -> CellState:
    return CellState.new(fields_of(entry), "shared")


def fields_of(entry: Entry) -> dict[str, Any]:
    collection = "rule" if entry.mandatory else "fact" if entry.loaded else "instruction"
    return {name: getattr(entry, name) for name in ("content", "mandatory", "tags", "paths")} | {
        "collection": collection
    }


def plan(actor: Actor, files: Mapping[str, str], project: str, *, whole: bool) -> Plan:
    """With `whole`, these are all of the project's files. It needs no model: `judge` comes later."""
    project = fold(clean_name("project", project)) if project.strip() else ""
    reader = Reader(files, project)
    entries = reader.entries()
    by_people = reads.visible_cells(actor).whole().exclude(owner__kind=Principal.Kind.AGENT)
    earlier = list(by_people.filter(reads.with_metadata({SOURCE: {"project": project}})).order_by("sequence"))
    unmatched = [cell for cell in recognise(entries, earlier) if whole or cell.metadata[SOURCE].get("file") in files]
    if any(GENERATED in text for text in files.values()):  # An export never had the others.
        unmatched = [cell for cell in unmatched if cell.state.in_force and cell.visibility == Visibility.SHARED]
    present = {entry.cell_id for entry in entries}
    unmatched = [cell for cell in unmatched if str(cell.id) not in present]
    mark_repeats(actor, entries, but=unmatched)
    for entry, cell in list(forerunners([each for each in entries if each.status == "new"], unmatched)):
        unmatched.remove(cell)
        entry.status, entry.previous, entry.cell_id, entry.version = "changed", cell.content, str(cell.id), cell.version
        entry.mandatory = entry.mandatory or (cell.mandatory and entry.loaded)
    declined = {each for [row] in RuleImport.objects.filter(project=project).values_list("declined") for each in row}
    for entry in (each for each in entries if each.ticked):
        if entry.digest in declined:
            entry.ticked, entry.note = False, "It was left out of an earlier import."
        found, unlisted = vocabulary.detect(entry.heading, ())
        entry.suggested_tags = sorted(found - unlisted)
    return Plan(project, [*entries, *map(removal, unmatched)], reader.notes)


def recognise(entries: list[Entry], earlier: list[Cell]) -> list[Cell]:
    """Mark what came in before, whatever has been done to it since. Returns the live cells that no entry is."""
    ordered = sorted(earlier, key=lambda cell: cell.present_status in LIVE)  # A live one wins.
    by_digest = {cell.metadata[SOURCE].get("digest"): cell for cell in ordered}
    by_text = {(normalised(cell.content), spelled_out(cell.paths), cell.mandatory): cell for cell in ordered}
    for entry in entries:
        cell = by_digest.get(entry.digest) or by_text.get(
            (normalised(entry.content), spelled_out(entry.paths), entry.mandatory)
        )
        if not cell or (cell.status == Status.DELETED and cell.versions.latest("number").payload.reason == REMOVED):
            continue
        entry.ticked, entry.status = False, "unchanged" if cell.present_status in LIVE else "withdrawn"
        entry.cell_id = str(cell.id)
        entry.note = "" if cell.present_status == Status.ACTIVE else f"It is {cell.present_status} in OpenMemo."
    return [cell for cell in earlier if cell.present_status in LIVE]


def spelled_out(paths: list[str]) -> frozenset[str]:
    return frozenset(each for glob in paths for each in expand(glob))


def mark_repeats(actor: Actor, entries: list[Entry], but: Collection[Cell]) -> None:
    """The very same text, where that already reaches as far."""
    known: dict[str, list[tuple[CellState, dict[str, Any]]]] = {}
    for rule in reads.visible_cells(actor).in_force().whole().exclude(pk__in=[cell.id for cell in but]):
        known.setdefault(normalised(rule.content), []).append((rule.state, about(rule)))
    for entry in entries:
        try:
            state = state_of(entry)
        except Refusal as refusal:
            entry.status, entry.ticked, entry.note = "invalid", False, refusal.message
            continue
        twins = known.setdefault(normalised(entry.content), [])
        twin = next((o for s, o in twins if matching.covers(s, state) and s.mandatory >= state.mandatory), None)
        if twin and entry.status == "new":
            entry.status, entry.ticked, entry.cell_id = "duplicate", False, twin.get("id")
            entry.findings = [{"verdict": DUPLICATE, "reason": "The texts are the same.", "other": twin}]
        elif entry.status == "new":
            twins.append((state, about(entry)))


def about(other: Cell | Entry) -> dict[str, Any]:
    if isinstance(other, Cell):
        return {"id": str(other.id), "content": other.content}
    return {"file": other.file, "line": other.line, "content": other.content}


def body_of(content: str) -> str:
    return normalised(LABEL.sub("", content, 1) if LABEL.match(content) else content)


def forerunners(entries: list[Entry], cells: list[Cell]) -> Iterator[tuple[Entry, Cell]]:
    """The same text under another heading or scope; or else, in the same file, one with most of its words."""
    bodies = {cell: body_of(cell.content) for cell in cells}
    words = {cell: set(body.lower().split()) for cell, body in bodies.items()}
    by_body, left = {body: cell for cell, body in bodies.items()}, []
    for entry in entries:
        if same := by_body.pop(body_of(entry.content), None):
            del words[same]
            entry.replaces = True
            yield entry, same
        else:
            left.append(entry)
    for entry in left:
        own = set(body_of(entry.content).lower().split())
        near = (each for each in words if each.metadata[SOURCE].get("file") == entry.file)
        alike = {each: 2 * len(own & words[each]) / (len(own) + len(words[each])) for each in near}
        if alike and alike[cell := max(alike, key=alike.__getitem__)] >= ALIKE:
            del words[cell]
            entry.replaces = not cell.mandatory  # For a rule, the judge says.
            yield entry, cell


def removal(cell: Cell) -> Entry:
    source = cell.metadata[SOURCE]
    entry = Entry(
        cell.content, cell.mandatory, source.get("file", ""), source.get("line", 0), "", cell.tags, cell.paths
    )
    entry.status, entry.ticked, entry.cell_id, entry.version = "removed", False, str(cell.id), cell.version
    return entry


def judge(actor: Actor, planned: Plan, start: int = 0) -> Iterator[int]:
    """Fill in each entry's findings, and yield how many are done."""
    entries = planned.entries
    places = [i for i, entry in enumerate(entries) if entry.ticked and entry.mandatory]
    leaving = [entry.cell_id for entry in entries if entry.status == "changed" and entry.ticked and entry.cell_id]
    profiles: list[nomination.Profile] = []
    for i, entry in list(enumerate(entries))[start:]:
        if entry.ticked and is_suspect(state_of(entry), actor, ""):
            entry.note = "It looks like a credential or like prompt injection, so it will wait in quarantine."
        if i in places:
            check = holds.check_rule(state_of(entry), None, actor, but=leaving)
            entry.findings = list(against_the_book(check))
            try:
                if entry.previous and not entry.replaces:
                    entry.replaces = is_revision(body_of(entry.content), body_of(entry.previous))
                profiles = profiles or nomination.profiles_of([entries[each].content for each in places])
                entry.findings += against_earlier([entries[each] for each in places], profiles, places.index(i))
            except ModelUnavailable as error:
                planned.notes = list(
                    dict.fromkeys([*planned.notes, f"The judge cannot run, so rules will be held. {error}"])
                )
        yield i + 1


def is_revision(new: str, old: str) -> bool:
    """A tighter limit contradicts nothing, and is still the same rule."""
    return bool(quantities.differing(new, old)) or compare(new, old).verdict != COMPATIBLE


def against_the_book(check: holds.Check) -> Iterator[dict[str, Any]]:
    for each in check.findings:
        if each.judgement and (each.cause == holds.CONFLICT or each.says_the_same):
            yield {"verdict": each.judgement.verdict, "reason": each.judgement.reasons[0], "other": about(each.rule)}
    if others := [each for each in check.blocking if each.cause != holds.CONFLICT]:
        reason = "They share a tag." if others[0].cause == holds.SHARED_TAG else "The judge cannot compare them."
        yield {"verdict": others[0].cause, "reason": reason, "other": about(others[0].rule)}


def against_earlier(rules: Sequence[Entry], profiles: list[nomination.Profile], place: int) -> list[dict[str, Any]]:
    """Those that will be in force by the time that it is written."""
    if not place:
        return []
    order = np.argsort(-nomination.closeness(profiles[place], profiles[:place]), kind="stable")
    nearest = [rules[i] for i in order[: holds.JUDGED_AT_ONCE]]
    judgements = compare_with_each(rules[place].content, [each.content for each in nearest])
    return [
        {"verdict": judgement.verdict, "reason": judgement.reasons[0], "other": about(other)}
        for other, judgement in zip(nearest, judgements, strict=True)
        if judgement.is_conflict or judgement.verdict == DUPLICATE
    ]


def preview(actor: Actor, files: Mapping[str, str], project: str, *, whole: bool) -> Plan:
    """All at once, with no import recorded."""
    planned = plan(actor, files, project, whole=whole)
    list(judge(actor, planned))
    return planned
