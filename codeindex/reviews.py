"""A stale memory before a person: still true, edit, or retire."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from codeindex import pending, staleness
from codeindex.anchors import anchors_for, what_changed
from codeindex.checkouts import View
from codeindex.models import Repository
from codeindex.presenters import present_finding, remembered
from codeindex.staleness import Finding
from governance.decisions import Action, Decision, ReviewDisplay
from governance.errors import Invalid
from governance.models import Review
from governance.models.history import digest_of
from governance.reviews import Commit
from governance.secret_detection import unmasked
from memory.cells.edits import Edit
from memory.domain.state import Status, place_of
from memory.models import Cell
from memory.presenters import present_cell
from memory.reviews.display import changes_since, versions_of
from memory.reviews.kinds import CellReviewKind
from memory.storage.reads import cell_at_version

STILL_TRUE = Action("still_true", "Still true", "a", "primary")
EDIT = Action("edit", "Save the edited text", "c")
RETIRE = Action("retire", "Retire it", "x", "danger", status=Review.Status.REJECTED)
CODE = "code"


class StaleReview(CellReviewKind):
    outcomes = {
        STILL_TRUE.name: "Confirmed for the code as it is now.",
        EDIT.name: "Edited, for the code as it is now. If the new text is held, it waits in this queue.",
        RETIRE.name: "Retired. Its history is kept.",
    }

    def is_moot(self, review: Review, subject: Cell) -> bool:
        return subject.present_status != Status.ACTIVE or subject.anchors != review.details["anchors"]

    def close_if_moot(self, review: Review) -> None:
        cell = Cell.objects.with_related().get(pk=review.subject_id)
        for repository in Repository.objects.filter(name__in={anchor["repository"] for anchor in cell.anchors or ()}):
            here = [anchor for anchor in cell.anchors or () if anchor["repository"] == repository.name]
            staleness.examine(View.tracked(repository), here)  # This reads files that have changed on the disk.
        pending.open_or_close_reviews(cell, [] if self.is_moot(review, cell) else pending.stale_on_tracked_branch(cell))
        review.refresh_from_db()

    def show(self, review: Review) -> ReviewDisplay:
        cell, findings = self.examined(review)
        texts = remembered(findings)
        current = [present_finding(finding, texts) for finding in findings]  # A closed review has none.
        shown = current if review.is_open else review.details.get("shown", [])
        # Which branch or disk it was read from, and when, may vary without voiding a decision.
        state = int(digest_of([[finding.anchor, finding.pinned] for finding in findings])[:12], 16)
        unanchored = replace(STILL_TRUE, label="Still true, without what is gone")
        confirm = STILL_TRUE if all(finding.symbol for finding in findings) else unanchored
        return ReviewDisplay(
            review=review,
            sentence=_sentence(cell, shown),
            template="codeindex/stale.html",
            context={"cell": cell, "findings": findings, "shown": shown},
            entries={"cell": present_cell(cell), "staleness": shown},
            actions=[confirm, EDIT, RETIRE] if review.is_open else [],
            versions=versions_of([cell]) | {CODE: state},
            editable_text=cell.content,
            editing="Edit the text",
        )

    def examined(self, review: Review) -> tuple[Cell, list[Finding]]:
        if not review.is_open and "version" in review.details:
            return cell_at_version(review.subject_id, review.details["version"]), []
        cell = Cell.objects.with_related().get(pk=review.subject_id)
        undecided = review.is_open and not self.is_moot(review, cell)
        return cell, pending.stale_on_tracked_branch(cell) if undecided else []

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        review, cell, findings = display.review, display.context["cell"], display.context["findings"]
        content = text_decided(cell, decision)
        seen = [finding | {"checked_at": None} for finding in display.context["shown"]]
        review.details |= {"shown": seen, "version": cell.version}
        reason = decision.note or "The code that it is about changed."
        edit = Edit(decision.actor, cell.id, reason, None, review=review, commit=commit)
        if decision.action == RETIRE.name:
            edit.delete(cell)
            return
        kept = [anchor for anchor in cell.anchors if anchor not in [finding.anchor for finding in findings]]
        anchors = {place_of(anchor): anchor for anchor in [*kept, *anchors_for(findings)]}
        state = cell.state.changed({"content": content, "anchors": [anchors[place] for place in sorted(anchors)]})
        edit.apply(cell, state, "edited" if decision.action == EDIT.name else "confirmed", screened=cell.state)

    def changes_since(self, seen: Mapping[str, int], now: ReviewDisplay) -> list[str]:
        before, after = ({id: versions[id] for id in versions if id != CODE} for versions in (seen, now.versions))
        again = ["The code has changed again."] if seen.get(CODE) != now.versions[CODE] else []
        return changes_since(before, replace(now, versions=after)) or again


def text_decided(cell: Cell, decision: Decision) -> str:
    content = cell.content if decision.content is None else unmasked(decision.content, cell.content)
    if (content != cell.content) != (decision.action == EDIT.name):
        raise Invalid(content="To edit the entry, change its text and then save it. Otherwise leave the text.")
    return content


def _sentence(cell: Cell, shown: list[dict[str, Any]]) -> str:
    noun = "a rule" if cell.mandatory else "a memory"
    if len(shown) != 1:
        return f"The code that {noun} is about has changed" + (f" in {len(shown)} places." if shown else ".")
    [only] = shown
    return f"{only['symbol'] or only['path']}, which {noun} is about, {what_changed(only, only['change'])}."
