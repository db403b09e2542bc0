"""Beliefs before a person."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain

from django.db import transaction
from django.db.models import Q, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from beliefs import jobs, pending, store
from beliefs.explanations import explain
from beliefs.ledger import Ledger
from beliefs.models import Belief, BeliefVersion, Evidence, Status
from beliefs.presenters import present_explanation
from governance import reviews
from governance.actors import Actor
from governance.decisions import Action, Decision, ReviewDisplay
from governance.diffs import marked
from governance.errors import Conflict
from governance.listings import Lister, Listing
from governance.models import Review, Role
from governance.reviews import Commit, ReviewKind
from governance.secret_detection import masked
from governance.text_search import containing
from memory.cells.screening import flags_in
from memory.reviews.case import REJECT
from memory.safety.quarantine import RELEASE

ACCEPT = Action("accept", "Accept the contradiction", "a")


class BeliefReviewKind(ReviewKind):
    def changes_since(self, seen: Mapping[str, int], now: ReviewDisplay) -> list[str]:
        return [
            f"{(last := belief.versions.latest('number')).actor} {_describe_change(last)} “{belief}”."
            for belief in Belief.objects.filter(pk__in=seen)
            if belief.version != seen[str(belief.id)]
        ]

    def lock_entries(self, review: Review, versions: Mapping[str, int]) -> bool:
        store.lock_beliefs(*(beliefs := pending.beliefs_in_review(review)))
        return _versions_of(beliefs) == versions

    @transaction.atomic
    def undo(self, review: Review, actor: Actor, reason: str) -> None:
        store.lock_beliefs(*(beliefs := pending.beliefs_in_review(review)))
        self.take_back(review, actor, reason, beliefs)
        reviews.reopen(review, actor, reason)

    @abstractmethod
    def take_back(self, review: Review, actor: Actor, reason: str, beliefs: Sequence[Belief]) -> None: ...


class DisputeLister(Lister):
    def listings(self, reviews: Sequence[Review]) -> list[Listing]:
        sides = {review: pending.ids_in(review) for review in reviews}
        claims = dict(Belief.objects.filter(pk__in=[*chain(*sides.values())]).values_list("pk", "claim"))
        return [Listing(review, claims[ids[0]], claims[ids[1]] if ids[1:] else "") for review, ids in sides.items()]

    def containing(self, word: str) -> Q:
        ids = Belief.objects.filter(containing(word, "claim")).values(id_text=Cast("pk", TextField()))
        others = Review.objects.alias(rival=Cast(KT("details__rivals__0"), TextField())).filter(rival__in=ids)
        return super().containing(word) | Q(pk__in=others.filter(kind=pending.RIVALS).values("pk"))


class DisputeReview(BeliefReviewKind):
    lister = DisputeLister()
    outcomes = {ACCEPT.name: "Accepted. Agents still see it marked as contested."}

    def close_if_moot(self, review: Review) -> None:
        pending.close_if_resolved(review)

    def show(self, review: Review) -> ReviewDisplay:
        beliefs = pending.beliefs_in_review(review)
        sides = [explain(Actor(review.actor, Role.VIEWER), belief) for belief in beliefs]
        rivals = len(beliefs) > 1
        return ReviewDisplay(
            review=review,
            sentence="These two claims cannot both hold, and each has support."
            if rivals
            else "There is evidence both for and against this claim.",
            template="beliefs/dispute.html",
            context={"sides": sides},
            entries={"beliefs": list(map(present_explanation, sides))},
            actions=[ACCEPT] if review.is_open else [],
            versions=_versions_of(beliefs),
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        with commit():
            beliefs = pending.beliefs_in_review(display.review)
            display.review.fingerprint = pending.dispute_fingerprint(beliefs, Ledger(belief.id for belief in beliefs))

    def take_back(self, review: Review, actor: Actor, reason: str, beliefs: Sequence[Belief]) -> None:
        again = Review.objects.open().filter(kind=review.kind, subject_id=review.subject_id, details=review.details)
        if again.exists() or not pending.is_disputed(beliefs):
            raise Conflict("The evidence has changed since, so there is nothing to undo.")


class HoldReview(BeliefReviewKind):
    rejection = REJECT.name
    outcomes = {RELEASE.name: "Released.", REJECT.name: "Rejected. No agent gets it."}

    def show(self, review: Review) -> ReviewDisplay:
        [belief] = pending.beliefs_in_review(review)
        item = _held_evidence(review, belief)
        texts = {"claim": belief.claim, "agent": review.actor.name, "session": review.session_id}
        if not item:
            texts |= {"tags": "\n".join([*belief.labels, *belief.tags]), "source agent": belief.source_agent}
        for number, row in enumerate([item] if item else belief.evidence.filter(status=Status.ACTIVE), 1):
            name = f"evidence {'for' if row.supports else 'against'}" + ("" if item else f" ({number})")
            texts |= {name: row.payload.content, f"source of {name}": row.source_ref, f"scope of {name}": row.scope}
        flags = flags_in(texts := {name: text for name, text in texts.items() if text})
        fields = [
            {
                "name": name,
                "runs": marked(masked(text), [flag.span for flag in flags.get(name, [])]),
                "flags": flags.get(name, []),
            }
            for name, text in texts.items()
            if name in flags or name not in ("agent", "session")
        ]
        flagged = [{"field": name, **vars(flag)} for name in flags for flag in flags[name]]
        quarantined = review.kind == pending.QUARANTINED
        why = "looks like a credential or like prompt injection" if quarantined else "would reach other agents"
        return ReviewDisplay(
            review=review,
            sentence=f"{'Evidence' if item else 'A claim'} from {review.actor} {why}.",
            template="beliefs/hold.html",
            context={"belief": belief, "fields": fields},
            entries={"proposed": texts, "flags": flagged},
            actions=[RELEASE, REJECT] if review.is_open else [],
            versions=_versions_of([belief]),
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        review, belief, releasing = display.review, display.context["belief"], decision.action == RELEASE.name
        status, change = (Status.ACTIVE, "released") if releasing else (Status.REJECTED, "rejected")
        with commit() as close:
            held = _held_evidence(review, belief) or belief
            store.change(decision.actor, held, status, change, decision.note, review)
            close()
            pending.open_or_close_reviews(decision.actor, belief)
        if releasing and "evidence" not in review.details:
            jobs.find_rivals(belief)

    def take_back(self, review: Review, actor: Actor, reason: str, beliefs: Sequence[Belief]) -> None:
        held = _held_evidence(review, beliefs[0]) or beliefs[0]
        if held.status != (Status.ACTIVE if review.action == RELEASE.name else Status.REJECTED):
            raise Conflict(f"It has been {held.status} since, so there is nothing to undo.")
        waiting = Status.QUARANTINED if review.kind == pending.QUARANTINED else Status.HELD
        store.change(actor, held, waiting, "undid", reason)
        pending.open_or_close_reviews(actor, beliefs[0])


def _held_evidence(review: Review, belief: Belief) -> Evidence | None:
    return belief.evidence.get(pk=review.details["evidence"]) if "evidence" in review.details else None


def _versions_of(beliefs: Sequence[Belief]) -> dict[str, int]:
    return {str(belief.id): belief.version for belief in beliefs}


def _describe_change(version: BeliefVersion) -> str:
    return f"{version.change} evidence on" if version.evidence_id else version.change
