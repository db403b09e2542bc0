"""Where a file is behind: its rules that people have since changed here, and the patch that would catch it up."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from governance.access import readable
from governance.actors import Actor
from governance.models import Review
from governance.secret_detection import masked
from governance.text import normalised
from memory.cells import pending
from memory.domain.imported_source import SOURCE
from memory.domain.state import LIVE, Status
from memory.instructions import plans
from memory.instructions.entries import Entry
from memory.instructions.files import Reader
from memory.models import Cell, CellVersion
from memory.storage.reads import all_versions
from openmemo.instructions import GENERATED
from openmemo.rules import wording
from openmemo.rules.outline import own_text

COMMENT = re.compile(r"\s*<!--.*?-->")
TAKEN_BACK = ("reverted", "undid", "rolled back")
DECIDED = {"content", "paths", "mandatory", "tags", "visibility", "expires_at", "priority"}


class Behind(NamedTuple):
    entry: Entry
    cell: Cell
    text: str | None  # What the file should say instead: empty for nothing, and None if that cannot be said.

    @property
    def message(self) -> str:
        if self.cell.present_status not in LIVE:
            return f"This rule is {self.cell.present_status} in OpenMemo. Take it out of the file."
        if not self.text:
            return f"In OpenMemo this rule says something else. Copy that from the rule {self.cell.id}."
        return f"In OpenMemo this rule says: “{masked(' '.join(self.text.split()))}”"


class History:
    """What has been decided about a project's imported cells."""

    def __init__(self, cells: Collection[Cell]) -> None:
        self.versions: dict[UUID, list[CellVersion]] = defaultdict(list)
        changed = [cell.id for cell in cells if cell.version > 1]
        for version in all_versions().filter(cell__in=changed).select_related("review__payload").order_by("number"):
            self.versions[version.cell_id].append(version)
        asked = Review.objects.filter(subject_id__in=[cell.id for cell in cells], kind__in=pending.PROPOSING_KINDS)
        self.requests = list(
            asked.filter(details__has_key="changes", status__in=["open", "rejected"]).select_related("payload")
        )

    def _last_taken(self, cell: Cell) -> CellVersion | None:
        versions = self.versions[cell.id]
        pairs = zip([None, *versions], versions, strict=False)
        taken = [new for old, new in pairs if not old or _digest_in(old) != _digest_in(new)]
        return taken[-1] if taken else None

    def as_last_taken(self, cell: Cell) -> Cell:
        """As it was when it last took a text from its file."""
        return taken.as_cell() if (taken := self._last_taken(cell)) else cell

    def was_changed_here(self, cell: Cell) -> bool:
        """Whether a person has changed what it says, or where it holds, since then."""
        if not (taken := self._last_taken(cell)):
            return False
        return taken.change in TAKEN_BACK or bool(taken.as_cell().state.difference_from(cell.state).keys() & DECIDED)

    def keeps(self, cell: Cell) -> bool:
        """Whether its removal has been put to a person already, or they have brought it back."""
        asked = (review.payload.reason for review in self.requests if review.subject_id == cell.id)
        return any(reason.startswith(plans.REMOVED) for reason in asked) or any(
            map(plans.was_removed, self.versions[cell.id])
        )

    def turned_down(self) -> dict[str, UUID]:
        """The digests of texts from the files that a person rejected or took back, each with the cell that stayed."""
        rejected = (review for review in self.requests if not review.is_open)
        found = {digest: review.subject_id for review in rejected if (digest := asked_for_in(review))}
        for id, versions in self.versions.items():
            if undone := [version for version in versions[1:] if version.change in TAKEN_BACK]:
                before = _digest_in(versions[undone[-1].number - 2])
                if _digest_in(versions[-1]) == _digest_in(undone[-1]) != before:
                    found[before] = id
        return found


def _digest_in(holder: CellVersion | Review) -> str:
    source = holder.payload.metadata.get(SOURCE)
    return str(source.get("digest")) if isinstance(source, dict) else ""


def asked_for_in(review: Review) -> str:
    """The digest of the file's text that a request would take, if it is such a request."""
    return _digest_in(review) if "metadata" in review.details["changes"] else ""


def behind(reader: Actor, project: str, files: Mapping[str, str]) -> list[Behind]:
    cells = plans.imported_into(project, Cell.objects.filter(readable(reader)))  # Those that have gone, too.
    entries = Reader(files, project).entries()
    plans.recognise(entries, cells)
    by_id, turned_down = {str(cell.id): cell for cell in cells}, History(cells).turned_down()
    found = []
    for entry in entries:
        if not (cell := by_id.get(entry.cell_id or str(turned_down.get(entry.digest)))):
            continue
        if cell.present_status not in LIVE:
            found.append(Behind(entry, cell, ""))
        elif (
            cell.status == Status.ACTIVE
            and normalised(own_text(cell)) != normalised(own_text(entry))
            and cell.content != entry.content
        ):
            # Under its old lead, a text that has dropped that lead might say the opposite.
            fits = cell.is_intact and (cell.layout or not (entry.layout and entry.layout.prefix))
            found.append(Behind(entry, cell, own_text(cell) if fits else None))
    return found


def patch_for(found: Sequence[Behind], files: Mapping[str, str]) -> str:
    """A unified diff. An export is left out, since it is written anew."""
    patches: list[str] = []
    for file in dict.fromkeys(item.entry.file for item in found if GENERATED not in files[item.entry.file]):
        before = re.findall(r"[^\n]*\n|[^\n]+", files[file])
        after = list(before)
        own = {item.entry.line: item for item in found if item.entry.file == file and item.text is not None}
        for line in sorted(own, reverse=True):
            if span := _span_of(own[line].entry, before):
                after[span] = _rewritten(own[line].text or "", after, span)
        name = f"{file}\t" if " " in file else file  # As git writes it.
        patches += _marking_open_ends(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}"))
    return "".join(patches)


def _span_of(entry: Entry, lines: list[str]) -> slice | None:
    """The lines that say just this entry, if there are such."""
    wanted, end = wording.lines_of(own_text(entry)), entry.line - 1
    while wanted and end < len(lines):
        said = wording.plain_line(COMMENT.sub("", lines[end].replace("\xa0", " ")))
        if said and said != wanted.pop(0):
            return None
        end += 1
    return None if wanted else slice(entry.line - 1, end)


def _rewritten(text: str, lines: list[str], span: slice) -> list[str]:
    first, last = lines[span.start], lines[span.stop - 1]
    if not text:
        return []
    ending, marker = "\r\n" if "\r\n" in lines[0] else "\n", wording.MARKER.match(first)
    start = marker[0] if marker and wording.MARKER.sub("", text) == text else ""
    head, *rest = text.split("\n")
    head += "".join(comment for line in lines[span] for comment in COMMENT.findall(line))
    written = [start + head + ending, *((" " * len(start) + line).rstrip() + ending for line in rest)]
    return [*written[:-1], written[-1] if last.endswith("\n") else written[-1].rstrip("\r\n")]


def _marking_open_ends(diff: Iterator[str]) -> Iterator[str]:
    return (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in diff)
