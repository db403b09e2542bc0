"""Rules that are about to expire, or that nobody has looked at for long, before a person."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from governance import constitution, payloads, reviews, schedules
from governance.actors import Actor
from governance.constitution import Retention
from governance.decisions import Action, Decision, ReviewDisplay
from governance.errors import Invalid, Stale
from governance.models import Review
from governance.reviews import Commit
from memory.cells import store
from memory.cells.edits import Edit
from memory.cells.subjects import concerning
from memory.models import Cell
from memory.presenters import present_cell
from memory.reviews.display import versions_of
from memory.reviews.kinds import CellReviewKind

DUE = "rule_due"
RANK = 5  # Before other rules: this one has a deadline.
RENEWAL = timedelta(days=90)
KEEP = Action("keep", "It still holds", "a", "primary")
RENEW = Action("renew", f"Renew for {RENEWAL.days} days", "a", "primary")
LET_EXPIRE = Action("let_expire", "Let it expire", "x", status=Review.Status.REJECTED)
RETIRE = Action("retire", "Retire it", "d", "danger", status=Review.Status.REJECTED)


def _expiring(policy: Retention) -> Q:
    return Q(expires_at__lte=timezone.now() + timedelta(days=policy.expiry_notice))


def due(policy: Retention) -> Q:
    old = Q(updated_at__lt=timezone.now() - timedelta(days=policy.rule_review))
    return _expiring(policy) | old if policy.rule_review else _expiring(policy)


def queue_due() -> int:
    policy, opened = constitution.current().retention, []
    rules = Cell.objects.in_force().filter(withheld=False)
    soon = set(rules.filter(_expiring(policy)).values_list("pk", flat=True))
    found = {f"{id.hex} {n} {id in soon}": id for id, n in rules.filter(due(policy)).values_list("pk", "version")}
    existing = set(Review.objects.filter(kind=DUE, fingerprint__in=found).values_list("fingerprint", flat=True))
    for fingerprint in found.keys() - existing:
        with suppress(Stale), transaction.atomic():
            store.lock(rule := Cell.objects.get(pk=found[fingerprint]))
            if not Review.objects.filter(kind=DUE, fingerprint=fingerprint).exists():
                reviews.open_review(
                    Actor.maintenance(),
                    **concerning(rule),
                    kind=DUE,
                    rank=RANK,
                    subject_id=rule.id,
                    fingerprint=fingerprint,
                    payload=payloads.about(rule.id, content=rule.content),
                    details={"version": int(fingerprint.split()[1]), "expiring": rule.id in soon},
                )
                opened.append(rule.id)
    return schedules.note("rules queued", opened)


class DueReview(CellReviewKind):
    outcomes = {
        KEEP.name: "Confirmed. It is due again after the same time.",
        RENEW.name: "Renewed.",
        LET_EXPIRE.name: "It stays in force until it expires.",
        RETIRE.name: "Retired. Its history is kept.",
    }

    def is_moot(self, review: Review, subject: Cell) -> bool:
        return subject.version != review.details["version"]

    def show(self, review: Review) -> ReviewDisplay:
        cell = Cell.objects.with_related().get(pk=review.subject_id)
        ends = review.details["expiring"]
        return ReviewDisplay(
            review=review,
            sentence="A rule is about to expire." if ends else "Nobody has looked at this rule for a long time.",
            template="memory/flag.html",
            context={"cell": cell},
            entries={"cell": present_cell(cell)},
            actions=([RENEW, LET_EXPIRE] if ends else [KEEP, RETIRE]) if review.is_open else [],
            versions=versions_of([cell]),
        )

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        review, cell, actor = display.review, display.context["cell"], decision.actor
        if decision.content not in (None, cell.content):
            raise Invalid(content="Edit the rule on its own page. That closes this review.")
        edit = Edit(actor, cell.id, decision.note or "It was due for review.", None, review=review, commit=commit)
        if decision.action == RENEW.name:
            until = max(cell.expires_at, timezone.now()) + RENEWAL
            edit.apply(cell, replace(cell.state, expires_at=until), "confirmed", screened=cell.state)
        elif decision.action == RETIRE.name:
            edit.delete(cell)
        elif decision.action == KEEP.name:
            with commit():
                store.change(store.Step(actor, cell, cell.state, "confirmed", edit.reason, review))
