"""A contradiction before a person: keep either, keep both, or write a merged text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter

from django.db.models import Q

from governance import reviews
from governance.decisions import Action, Decision, ReviewDisplay
from governance.diffs import marked
from governance.errors import Invalid
from governance.listings import Lister, Listing
from governance.models import Review
from governance.reviews import Commit
from governance.secret_detection import masked, refuse_credentials
from memory.cells import store
from memory.cells.succession import can_supersede, describe_reach, merged_fields, standing_lost
from memory.domain.state import Status
from memory.inference.errors import ModelUnavailable
from memory.judge import Judgement, Text
from memory.judge.verdicts import compare_texts
from memory.models import AcceptedPair, Cell, Contradiction
from memory.presenters import present_cell, present_judgement
from memory.reviews.case import KEEP_BOTH
from memory.reviews.display import versions_of
from memory.reviews.kinds import CellReviewKind
from memory.rules import holds
from memory.storage.index import embed_ahead
from memory.storage.reads import all_versions, ids_with_word

KEEP_OLDER = Action("keep_older", "Keep the older", "1")
KEEP_NEWER = Action("keep_newer", "Keep the newer", "2")
MERGE = Action("merge", "Replace both with the merged text", "m")
AGE = attrgetter("observed_at", "sequence")


@dataclass(frozen=True)
class Pair:
    review: Review
    older: Cell
    newer: Cell

    @classmethod
    def of(cls, review: Review) -> "Pair":
        found = Contradiction.objects.get(review=review)
        if not review.is_open:
            return cls(review, *sorted(pairs_when_found([found])[0], key=AGE))
        cells = Cell.objects.with_related().filter(pk__in=[found.older_id, found.newer_id])
        return cls(review, *sorted(cells, key=AGE))

    @property
    def actions(self) -> list[Action]:
        """An entry gives way only to one that reaches everyone it does, and a rule only to a rule."""
        a, b = self.older, self.newer
        offered = {
            KEEP_OLDER: can_supersede(a, b),
            KEEP_NEWER: can_supersede(b, a),
            KEEP_BOTH: True,
            MERGE: bool(self.merge_target),
        }
        return [action for action, applies in offered.items() if applies and self.review.is_open]

    @property
    def merge_target(self) -> Cell | None:
        """The one that takes the merged text: it must reach the readers of both."""
        if self.older.mandatory or self.newer.mandatory:
            return None
        both = sorted([(self.newer, self.older), (self.older, self.newer)], key=lambda pair: not pair[0].is_locked)
        return next((a for a, b in both if can_supersede(a, b)), None)

    def other_than(self, cell: Cell) -> Cell:
        return self.newer if cell == self.older else self.older

    @property
    def cautions(self) -> list[str]:
        """Why a choice is not offered, or what it would cost."""
        found = []
        for name, other_name, kept in [("older", "newer", self.older), ("newer", "older", self.newer)]:
            other = self.other_than(kept)
            if other.mandatory and not kept.mandatory:
                found.append(f"The {name} cannot be kept alone: a rule gives way only to a rule.")
            elif not can_supersede(kept, other):
                found.append(
                    f"The {name} cannot be kept alone: some who get the {other_name} would be left with neither. "
                    f"To keep it, widen it first, or delete the {other_name}."
                )
            elif lost := standing_lost(kept, [other]):
                found.append(f"The {other_name} is {' and '.join(lost)}, and the {name} is not.")
        return found if self.review.is_open else []

    @property
    def merged_reach(self) -> str:
        if not (kept := self.merge_target):
            return ""
        expires_at = merged_fields(kept, self.other_than(kept))["expires_at"]
        return describe_reach(Cell(owner=kept.owner, tags=kept.tags, visibility=kept.visibility, expires_at=expires_at))


def pairs_when_found(found: Sequence[Contradiction]) -> list[tuple[Cell, Cell]]:
    """Return each contradiction's older and newer cell, as they were when it was found."""
    keys = [((row.older_id, row.older_version), (row.newer_id, row.newer_version)) for row in found]
    wanted = Q(*(Q(cell=id, number=number) for pair in keys for id, number in pair), Q(pk__in=[]), _connector=Q.OR)
    cells = {(version.cell_id, version.number): version.as_cell() for version in all_versions().filter(wanted)}
    return [(cells[older], cells[newer]) for older, newer in keys]


class PairLister(Lister):
    def listings(self, reviews: Sequence[Review]) -> list[Listing]:
        found = list(Contradiction.objects.filter(review__in=reviews))
        sides = dict(zip((row.review_id for row in found), pairs_when_found(found), strict=True))
        return [Listing(review, sides[review.id][1].content, sides[review.id][0].content) for review in reviews]

    def containing(self, word: str) -> Q:
        pairs = Contradiction.objects.filter(review__isnull=False)
        older, newer = (ids_with_word(word, pairs.values(side)) for side in ("older", "newer"))
        either = pairs.filter(Q(older__in=older) | Q(newer__in=newer))
        return super().containing(word) | Q(pk__in=either.values("review"))


class ContradictionReview(CellReviewKind):
    lister = PairLister()
    outcomes = {
        KEEP_OLDER.name: "Kept the older. The newer is superseded.",
        KEEP_NEWER.name: "Kept the newer. The older is superseded.",
        KEEP_BOTH.name: "Kept both. These two texts will not be queued again.",
        MERGE.name: "Merged. One entry has the new text, and the other is superseded.",
    }

    def show(self, review: Review) -> ReviewDisplay:
        return _show(Pair.of(review))

    def close_if_moot(self, review: Review) -> None:
        pair = Pair.of(review)
        if not pair.older.present_status == pair.newer.present_status == Status.ACTIVE:
            reviews.close_as_moot(review)

    def changeable_ids(self, review: Review, versions: Mapping[str, int]) -> list[str]:
        return list(versions)

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        review, pair = display.review, display.context["pair"]
        actor, note = decision.actor, decision.note or "Decided in review."
        text = _merged_text(pair, decision)
        embedded = embed_ahead([text] if text else [])
        with commit():
            if decision.action == KEEP_BOTH.name:
                digest = holds.pair_digest(pair.older.content, pair.newer.content)
                AcceptedPair.objects.bulk_create([AcceptedPair(digest=digest, review=review)], ignore_conflicts=True)
                return
            kept = {KEEP_OLDER.name: pair.older, KEEP_NEWER.name: pair.newer}.get(decision.action, pair.merge_target)
            other = pair.other_than(kept)
            merged = kept.state.changed({"content": text, **merged_fields(kept, other)}) if text else kept.state
            store.supersede(actor, other, kept, note, review)
            if merged.difference_from(kept.state):
                store.change(store.Step(actor, kept, merged, "edited", note, review), embedded)


def _merged_text(pair: Pair, decision: Decision) -> str | None:
    if (decision.action == MERGE.name) != (decision.content is not None):
        raise Invalid(
            content="Write the merged text first." if decision.content is None else "A new text goes only with merge."
        )
    if decision.content is not None:
        pair.older.state.changed({"content": decision.content})  # Raises Invalid for a blank one.
        refuse_credentials(decision.content)
    return decision.content


def _show(pair: Pair) -> ReviewDisplay:
    older, newer = pair.older, pair.newer
    judgement = Judgement("conflict", 0, ["It cannot run now, so it gives no reasons."])
    with suppress(ModelUnavailable):
        judgement = compare_texts(Text.of(older), Text.of(newer))
    sides = [
        {"title": title, "cell": cell, "runs": marked(masked(cell.content), marks), "reach": describe_reach(cell)}
        for title, cell, marks in [("Older", older, judgement.marks_a), ("Newer", newer, judgement.marks_b)]
    ]
    return ReviewDisplay(
        review=pair.review,
        sentence=_sentence(older, newer),
        template="memory/contradiction.html",
        context={"pair": pair, "sides": sides, "reasons": judgement.reasons},
        entries={
            "cell": present_cell(newer),
            "conflicts": [present_cell(older) | present_judgement(judgement)],
            "cautions": pair.cautions,
        },
        actions=pair.actions,
        versions=versions_of([older, newer]),
        editable_text="" if pair.merge_target else None,
        editing="Write a merged text",
        authors=() if older.state.is_critical_rule or newer.state.is_critical_rule else None,
    )


def _sentence(older: Cell, newer: Cell) -> str:
    if older.mandatory and newer.mandatory:
        return "The audit of the rule book found two rules in force that contradict each other."
    if older.mandatory or newer.mandatory:
        return f"A memory of {(newer if older.mandatory else older).owner} contradicts a rule in force."
    whose = older.owner if older.owner_id == newer.owner_id else f"{older.owner} and {newer.owner}"
    return f"Two memories of {whose} contradict each other."
