"""What `memory` asks of code: making anchors, marking what is stale, and finding what is anchored in some files."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from django.db.models import Exists, OuterRef, Q

from codeindex import pending, repositories, staleness
from codeindex.checkouts import PATIENCE, View
from codeindex.lookup import Where, locate_one, spellings
from codeindex.models import Checkout, File, Repository, Signature
from codeindex.presenters import present_finding, remembered
from codeindex.staleness import Finding
from governance import tags
from governance.actors import Actor
from governance.errors import Invalid, NotFound
from governance.sql import insert
from memory.cells.memories_section import escape_section_tags
from memory.domain.state import MAX_ANCHORS, Anchor, place_of
from memory.models import Cell
from memory.storage.anchors import Written
from openmemo.code.languages import is_indexed

QUOTED = 400
CHANGES = {
    "signature": "has a new signature",
    "body": "has a new body",
    staleness.MOVED: "has moved",
    staleness.VANISHED: "is gone",
}


class CodeAnchorResolver:
    def pin(self, actor: Actor, written: Sequence[Written], given: Collection[str]) -> tuple[Anchor, ...]:
        if len(written) > MAX_ANCHORS:
            raise Invalid(anchors=f"May have at most {MAX_ANCHORS} items.")
        projects, findings = tags.values(given, "project"), []
        for spec in written:
            where = Where.written(spec, projects) if isinstance(spec, str) else Where(**spec, projects=projects)
            try:
                located = locate_one(actor, where)
            except (Invalid, NotFound) as error:
                raise Invalid(anchors=next(iter(error.fields.values()), [error.message])) from error
            findings.append(Finding(located.place, located.code, None, located.file, located.symbol))
        return anchors_for(findings)

    def mark_and_queue_stale(self, reader: Actor, cells: Sequence[Cell]) -> None:
        by_repository = defaultdict(list)
        for cell in cells:
            cell.staleness = None
            for anchor in cell.anchors or ():
                by_repository[anchor["repository"]].append((cell, anchor))
        readable = set(repositories.readable(reader).values_list("name", flat=True))
        notes, outdated, deadline = defaultdict(list), set(), time.monotonic() + PATIENCE
        for repository in Repository.objects.filter(name__in=by_repository, is_active=True):
            pairs, may_read = by_repository[repository.name], repository.name in readable
            code = View.of(reader, repository) if may_read else View.tracked(repository)
            code.deadline = deadline
            findings = staleness.examine(code, [anchor for _, anchor in pairs])
            texts = remembered(findings)
            for (cell, _), finding in zip(pairs, findings, strict=True):
                cell.staleness = [*(cell.staleness or ()), present_finding(finding, texts, may_read)]
                if finding.change:
                    notes[id(cell)].append(_sentence(finding, may_read))
                    outdated |= {cell} if code.checkout.is_tracked else set()
        for cell in cells:
            if sentences := notes[id(cell)]:
                binds = " The rule still binds." if cell.mandatory else ""
                cell.stale_note = f"[Stale. Quoted from the code: {' '.join(sentences)}{binds}]"
            elif any(entry["has_errors"] for entry in cell.staleness or ()):
                cell.stale_note = "[Unchecked: the file that this is about does not parse.]"
        # A cell can come to be stale with no change of the code, as by a revert or a late approval.
        for cell in pending.without_review(outdated):
            pending.open_or_close_reviews(cell, pending.stale_on_tracked_branch(cell))

    def in_files(self, reader: Actor, files: Collection[str], given: Collection[str]) -> Q | None:
        sources, places = [file for file in files if is_indexed(file.strip())], []
        for repository in repositories.among(reader, projects=tags.values(given, "project")) if sources else ():
            spelled = [spellings(file, repository.path) for file in sources]
            stored = File.objects.filter(checkout=Checkout.id_of(repository), path__in=list(chain(*spelled)))
            known = set(stored.values_list("path", flat=True))
            for paths in spelled:
                longest = [path for path in paths if path in known][:1]
                places += [{"repository": repository.name, "path": path} for path in longest or paths]
            # What has moved here is still anchored where it was.
            here = repository.symbols.filter(
                path__in=known, is_gone=False, name=OuterRef("name"), signature_hash=OuterRef("signature_hash")
            )
            left = repository.symbols.filter(Exists(here), is_gone=True).values_list("path", "name")[:200]
            places += [{"repository": repository.name, "path": path, "symbol": name} for path, name in left]
        return pending.anchored_at(places) if places else None


def anchors_for(findings: Iterable[Finding]) -> tuple[Anchor, ...]:
    """Return anchors to the code as it was found, and store its signatures. What has vanished gets none."""
    anchors, texts = {}, {}
    for finding in findings:
        if finding.symbol and (anchor := finding.pinned):
            anchors[place_of(anchor)] = anchor
            texts[Signature.id_of(finding.code.repository, finding.symbol.signature_hash)] = finding.symbol.signature
    insert([Signature(id, texts[id]) for id in sorted(texts)], unless_present=True)
    return tuple(anchors[place] for place in sorted(anchors))


def _sentence(finding: Finding, may_read: bool) -> str:
    sentence = f"{_quoted(_short_place(finding.anchor))} {what_changed(finding.anchor, finding.change or '')}"
    if not (may_read and finding.symbol and (now := finding.pinned)):
        return f"{sentence}."
    if finding.change == staleness.MOVED:
        sentence += f" to {_quoted(_short_place(now))}"
    return f"{sentence}; it is now {_quoted(finding.symbol.signature)}."


def what_changed(place: Anchor, change: str) -> str:
    return "has a new outline" if change == "signature" and not place["symbol"] else CHANGES[change]


def _short_place(anchor: Anchor) -> str:
    return place_of(anchor).partition(":")[2]


def _quoted(text: str) -> str:
    """Code is anybody's text, and this goes into a prompt."""
    line = " ".join(text.split())
    return json.dumps(escape_section_tags(line[:QUOTED] + "…" if len(line) > QUOTED else line), ensure_ascii=False)
