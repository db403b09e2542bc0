"""What an import would change, so that the project's entries mirror its files. It needs no model."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from governance import constitution, ownership, tags
from governance.actors import Actor
from governance.errors import Refusal
from governance.models import Principal, Visibility
from governance.text import clean_name, normalised
from memory.domain import scopes
from memory.domain.imported_source import LABEL, SOURCE
from memory.domain.state import LIVE, CellState, Status
from memory.domain.token_count import count_tokens
from memory.guards.suggestions import suggest_guards
from memory.instructions import returning_exports
from memory.instructions.entries import Entry
from memory.instructions.files import Reader
from memory.instructions.ranks import ranks
from memory.judge import DUPLICATE
from memory.models import Cell, CellVersion, RuleImport
from memory.models.cells import CellQuerySet
from memory.rules import vocabulary
from memory.storage import reads
from openmemo.guards.form import as_line
from openmemo.instructions import GENERATED, is_untouched
from openmemo.rule_files import KNOWN, PASTED
from openmemo.rules.globs import expand
from openmemo.rules.outline import own_text

REMOVED = "It was removed from its file."
ALIKE = 0.5


@dataclass
class Plan:
    project: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    commit: str = ""  # With its author, if this is a sync.
    author: str = ""

    @classmethod
    def loaded(cls, stored: Mapping[str, Any]) -> "Plan":
        return cls(
            stored["project"],
            [Entry(**entry) for entry in stored["entries"]],
            stored["notes"],
            stored.get("commit", ""),
            stored.get("author", ""),
        )

    @property
    def leaving(self) -> list[str]:
        """The ids of the cells that it removes or rewrites."""
        return [entry.cell_id for entry in self.entries if entry.ticked and entry.version and entry.cell_id]

    def in_writing_order(self) -> list[tuple[int, Entry]]:
        """What goes or changes comes first, so that it does not hold what takes its place."""
        return sorted(
            enumerate(self.entries), key=lambda pair: (pair[1].status != "removed", pair[1].status != "changed")
        )

    def present(self) -> dict[str, Any]:
        shown: list[dict[str, Any]] = [
            asdict(entry) | {"index": i, "tags": tags.to_mapping(entry.tags)} for i, entry in enumerate(self.entries)
        ]

        def beside(name: str) -> list[dict[str, Any]]:
            brief = ("index", "file", "line", "content", "section")
            return [{"entry": {key: entry[key] for key in brief}, **item} for entry in shown for item in entry[name]]

        return {
            "project": self.project or None,
            "entries": [entry for entry in shown if entry["status"] != "removed"],
            "removed": [entry for entry in shown if entry["status"] == "removed"],
            "conflicts": [pair for pair in beside("findings") if pair["verdict"] != DUPLICATE],
            "duplicates": [pair for pair in beside("findings") if pair["verdict"] == DUPLICATE],
            "flagged": beside("flags"),
            "notes": self.notes,
        }


def with_clean_paths(files: Mapping[str, str]) -> dict[str, str]:
    return {clean_name("files", path, 500): text for path, text in files.items()}


def plan(actor: Actor, files: Mapping[str, str], project: str, *, whole: bool, suggest: bool = True) -> Plan:
    """Plan an import of these files. With `whole`, they are all of the project's files. A paste only adds."""
    project = ownership.project_name(project) if project.strip() else ""
    reader = Reader(files, project)
    entries = returning_exports.without_repeats(reader.entries(), files, reader.notes)
    outdated = returning_exports.outdated_by_file(actor, project, files, entries)
    recognise(entries, earlier := imported_into(project, reads.visible_cells(actor)))
    read = {*files, *(entry.home for entry in entries)}
    live = [cell for cell in earlier if cell.present_status in LIVE]
    mirrored = [cell for cell in live if _is_mirrored(cell, read, whole=whole)]
    present = {entry.cell_id for entry in entries}
    gone = [cell for cell in mirrored if str(cell.id) not in present]
    if any(GENERATED in text for text in files.values()):  # An export may never have had the others.
        gone = [cell for cell in gone if cell.state.in_force and cell.visibility == Visibility.SHARED]
    gone = [cell for cell in gone if not is_untouched(outdated.get(file_of(cell), ""))]
    _mark_repeats(actor, project, entries, but=gone)
    rewritten = [entry for entry in entries if entry.status == "new" and not _is_paste(entry.file)]
    for entry, cell in list(predecessors(rewritten, gone)):
        gone.remove(cell)
        entry.status, entry.previous, entry.cell_id, entry.version = "changed", cell.content, str(cell.id), cell.version
        entry.mandatory, entry.replaces = entry.mandatory or (cell.mandatory and entry.loaded), True
        entry.guards = list(cell.state.guards)
        keeps = f"It keeps its guards: {_lines_of(cell)}. See that they still fit." if cell.guards else ""
        entry.note = f"{_describe_move(entry, cell)} {keeps}".strip()
    past_imports = RuleImport.objects.filter(project=project)
    declined = {digest for [row] in past_imports.values_list("declined") for digest in row}
    if suggest:
        _suggest(entries)
    for entry in (entry for entry in entries if entry.ticked and entry.digest in declined):
        entry.ticked, entry.note = False, "It was left out of an earlier import."
    _arrange(project, entries, live, mirrored)
    # Without a project, a file that has nothing in common with an earlier one may only share its name.
    same_files = {entry.home for entry in entries if entry.status in ("unchanged", "changed")}
    removals = [removal_of(cell, ticked=bool(project) or file_of(cell) in same_files) for cell in gone]
    for removal in (removal for removal in removals if removal.file in outdated):
        removal.ticked, removal.note = False, "The export is out of date, and may never have had this."
    return Plan(project, entries + removals, reader.notes + _budget_notes(entries))


def _suggest(entries: list[Entry]) -> None:
    for entry in (entry for entry in entries if entry.ticked):
        found, unlisted = vocabulary.detect(entry.heading, ())
        entry.suggested_tags = sorted(found - unlisted)
    for entry in (entry for entry in entries if entry.mandatory and entry.status in ("new", "changed")):
        entry.suggested_guards = [*entry.guards, *suggest_guards(entry.content, entry.layout, entry.guards)]


def imported_into(project: str, among: CellQuerySet) -> list[Cell]:
    by_people = among.with_related().exclude(owner__kind=Principal.Kind.AGENT)
    return list(by_people.filter(reads.with_metadata({SOURCE: {"project": project}})).order_by("sequence"))


def _lines_of(cell: Cell) -> str:
    return "; ".join(map(as_line, cell.state.guards))


def _describe_move(entry: Entry, cell: Cell) -> str:
    if sorted(entry.paths) != sorted(cell.paths):
        before, after = (" or ".join(paths) or "every file" for paths in (cell.paths, entry.paths))
        return f"It applied to {before}, and now applies to {after}."
    return f"It was under “{cell.section[-1]}”." if cell.section[-1:] not in ([], entry.section[-1:]) else ""


def _budget_notes(entries: list[Entry]) -> list[str]:
    """Rules always arrive, but what they leave of the budget is all the room that memories have."""
    tokens = sum(count_tokens(own_text(entry)) for entry in entries if entry.mandatory and not entry.paths)
    if tokens < (budget := constitution.current().recall.budget) or not any(entry.ticked for entry in entries):
        return []
    return [
        f"The rules that always apply take about {tokens:,} tokens, and a context's budget is {budget:,}. They all "
        "arrive, but leave no room for memories, such as these files' descriptions. The constitution sets the budget."
    ]


def describe_entry(other: Cell | Entry) -> dict[str, Any]:
    text = {"content": other.content, "section": other.section}
    if isinstance(other, Cell):
        return {"id": str(other.id), "priority": other.priority, **text}
    return {"file": other.file, "line": other.line, **text}


def file_of(cell: Cell) -> str:
    return str(cell.metadata[SOURCE].get("file", ""))


def _is_paste(path: str) -> bool:
    return path.endswith(PASTED)


def _is_mirrored(cell: Cell, read: Collection[str], *, whole: bool) -> bool:
    """A file that somebody once named is missing from a search of the repository, though it may still be there."""
    would_be_found = KNOWN.fullmatch(file := file_of(cell)) or cell.metadata[SOURCE].get("imported")
    return bool(file in read or (whole and would_be_found)) and not _is_paste(file)


def recognise(entries: list[Entry], earlier: list[Cell]) -> None:
    """Mark what came in before, whatever has been done to it since."""
    ordered = sorted(earlier, key=lambda cell: cell.present_status in LIVE)  # A live one wins.
    by_digest = {cell.metadata[SOURCE].get("digest"): cell for cell in ordered}
    by_text = {(*_wording(cell), topic): cell for cell in ordered for topic in (None, " > ".join(cell.topic))}
    for entry in entries:
        cell = by_digest.get(entry.digest) or by_text.get((*_wording(entry), entry.heading if entry.written else None))
        if not cell or (cell.status == Status.DELETED and was_removed(cell.versions.latest("number"))):
            continue
        entry.ticked, entry.status = False, "unchanged" if cell.present_status in LIVE else "withdrawn"
        entry.cell_id = str(cell.id)
        entry.note = "" if cell.present_status == Status.ACTIVE else f"It is {cell.present_status} in OpenMemo."


def was_removed(version: CellVersion) -> bool:
    """Whether it is an import's or a sync's withdrawal of what its file no longer had."""
    asked = version.review.payload.reason if version.review else ""  # The approval may have a note of its own.
    return version.status == Status.DELETED and (asked or version.payload.reason).startswith(REMOVED)


def _wording(entry: Cell | Entry) -> tuple[object, ...]:
    return normalised(entry.content), frozenset(path for glob in entry.paths for path in expand(glob)), entry.mandatory


def _mark_repeats(actor: Actor, project: str, entries: list[Entry], but: Collection[Cell]) -> None:
    """The very same text about the same thing, where that already reaches as far."""
    known: dict[str, list[tuple[CellState, dict[str, Any]]]] = defaultdict(list)
    for rule in reads.visible_cells(actor).in_force().with_related().exclude(pk__in=[cell.id for cell in but]):
        known[normalised(rule.content)].append((rule.state, describe_entry(rule)))
    for entry in entries:
        try:
            state = entry.state(project)
        except Refusal as refusal:
            entry.status, entry.ticked, entry.note = "invalid", False, refusal.in_words
            continue
        twins = known[normalised(entry.content)]
        twin = next((found for other, found in twins if _stands_for(other, state)), None)
        if twin and entry.status == "new":
            entry.status, entry.ticked, entry.cell_id = "duplicate", False, twin.get("id")
            entry.findings = [{"verdict": DUPLICATE, "reason": "The texts are the same.", "other": twin}]
        elif entry.status == "new":
            twins.append((state, describe_entry(entry)))


def _stands_for(twin: CellState, state: CellState) -> bool:
    return scopes.covers(twin, state) and twin.mandatory >= state.mandatory and twin.topic in ([], state.topic)


def predecessors(entries: list[Entry], cells: list[Cell]) -> Iterator[tuple[Entry, Cell]]:
    """The same text under another heading or scope; or else, in the same file, one with most of its words."""
    by_text, words, left = {normalised(own_text(cell)): cell for cell in cells}, {c: _words(c) for c in cells}, []
    for entry in entries:
        if same := by_text.pop(normalised(own_text(entry)), None):
            del words[same]
            yield entry, same
        else:
            left.append(entry)
    by_file = defaultdict(list)
    for cell, theirs in words.items():
        by_file[file_of(cell)].append((cell, theirs))
    alike = [
        (likeness, place, cell)
        for place, own in enumerate(map(_words, left))
        for cell, theirs in by_file[left[place].home]
        if (likeness := 2 * len(own & theirs) / (len(own) + len(theirs) or 1)) >= ALIKE
    ]
    waiting = dict(enumerate(left))
    for _, place, cell in sorted(alike, key=lambda found: -found[0]):
        if place in waiting and words.pop(cell, None) is not None:
            yield waiting.pop(place), cell


def _words(entry: Cell | Entry) -> set[str]:
    return {word.strip(".,;:") for word in own_text(entry).lower().split()}


def _arrange(project: str, entries: list[Entry], live: list[Cell], mirrored: list[Cell]) -> None:
    """Rank each file's entries, and mark the unchanged ones whose place in the outline is another now."""
    cells, movable = {str(cell.id): cell for cell in live}, {*mirrored, *(c for c in live if _is_paste(file_of(c)))}
    files: dict[tuple[str, ...], list[tuple[Entry, Cell | None]]] = defaultdict(list)
    claimed = {entry.cell_id: entry for entry in reversed(entries) if _is_at_home(entry, cells)}
    for entry in (entry for entry in entries if entry.written):
        cell = cells.get(entry.cell_id or "")
        if entry.status != "unchanged":
            files[entry.home, *entry.paths].append((entry, cell if entry.status == "changed" else None))
        elif cell in movable and not _is_paste(entry.file) and claimed.setdefault(entry.cell_id, entry) is entry:
            files[entry.home, *entry.paths].append((entry, cell))
    for (file, *_), placed in files.items():
        pasted = [cell.layout for cell in live if file_of(cell) == file] if _is_paste(file) else []
        start = max((layout.rank for layout in pasted if layout), default=0)
        earlier = [
            cell.layout.rank if cell and cell.layout and cell.layout.file == file else None for _, cell in placed
        ]
        is_edited = any(entry.ticked for entry, _ in placed)
        for (entry, cell), rank in zip(placed, ranks(earlier), strict=True):
            entry.written["rank"] = start + rank
            if cell and entry.status == "unchanged":
                _mark_if_moved(project, entry, cell, with_the_rest=is_edited)


def _is_at_home(entry: Entry, cells: Mapping[str, Cell]) -> bool:
    cell = cells.get(entry.cell_id or "")
    return bool(cell and entry.written and entry.status == "unchanged" and file_of(cell) == entry.home)


def _mark_if_moved(project: str, entry: Entry, cell: Cell, *, with_the_rest: bool) -> None:
    """A cell from release 0.1.0 keeps its label, and joins the outline only when its file has changed."""
    if LABEL.match(cell.content) and cell.content.endswith(own := own_text(entry)):
        entry.written["prefix"] = cell.content.removesuffix(own)
    stored, wanted = cell.metadata[SOURCE], entry.source(project)
    differing = {name for name in {*stored, *wanted} if stored.get(name) != wanted.get(name)}
    if differing - {"line", "digest", "levels", "imported"} and (with_the_rest or "rank" in stored):
        entry.moved, entry.version = True, cell.version


def removal_of(cell: Cell, *, ticked: bool) -> Entry:
    line = cell.metadata[SOURCE].get("line", 0)
    entry = Entry(cell.content, cell.mandatory, file_of(cell), line, "", cell.tags, cell.paths, section=cell.section)
    entry.status, entry.ticked, entry.cell_id, entry.version = "removed", ticked, str(cell.id), cell.version
    entry.note = f"Its guards go with it: {_lines_of(cell)}." if cell.guards else ""
    return entry
