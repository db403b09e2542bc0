"""One-time exceptions: a person lets one stopped call through, in its own session, for a limited time.

An exception is its review, whose details say when it lapses and when it was used.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance import audit, constitution, end_users, payloads, reviews, tags
from governance.actors import Actor
from governance.decisions import Action, Decision, ReviewDisplay
from governance.errors import Conflict, Invalid, NotFound
from governance.locks import hold_lock
from governance.models import Principal, Review
from governance.reviews import Commit, ReviewKind
from governance.text import canonical_json
from memory.guards import violations
from memory.models import Cell, Violation
from memory.presenters import present_cell
from memory.reviews.case import REJECT
from memory.reviews.display import changes_since, versions_of
from memory.storage import rulebook
from openmemo.guards.records import is_whole, masked_command

KIND = "one_time_exception"
RANK = 5  # An agent is waiting for it.
ALLOW = "allow"
WHERE = ("tool", "folder", "project")
REFUSAL_STANDS = timedelta(days=1)  # A program with no sessions must be able to ask again some day.


def request_exception(*, actor: Actor, violation_id: UUID, reason: str) -> tuple[Review, bool]:
    """Return the review, and whether it is new. One that waits, stands or was refused is not opened again."""
    with audit.refusals(actor, "guard.request_exception"), transaction.atomic():
        actor.require_proposer()
        if not reason.strip():
            raise Invalid(reason="Say why, for the person who will review this.")
        if not (stopped := violations.visible_to(actor).filter(pk=violation_id).first()):
            raise NotFound("No call was stopped with that id. Give the whole id, as the denial has it.")
        rules = _stopping_rules(stopped)
        hold_lock(f"exception {stopped.fingerprint}")
        if earlier := _latest(stopped.fingerprint, rules):
            return earlier, False
        carried = [tag for own in Cell.objects.filter(pk__in=rules).values_list("tags", flat=True) for tag in own]
        projects = sorted({stopped.project, *tags.values(carried, "project")})
        about = canonical_json({"agent": stopped.actor.name} | {name: getattr(stopped, name) for name in WHERE})
        review = reviews.open_review(
            replace(
                actor.in_session(stopped.session_id), end_user=stopped.end_user or end_users.enrolled(actor).end_user
            ),
            scope=[*(f"project:{name}" for name in projects if name), f"agent:{stopped.actor.handle}"],
            rule_ids=rules,
            kind=KIND,
            rank=RANK,
            subject_id=rules[0],
            fingerprint=stopped.fingerprint,
            payload=payloads.about(
                rules[0], content=stopped.detail, metadata_json=about, reason=masked_command(reason)
            ),
            details={"agent": str(stopped.actor_id), "rules": list(map(str, rules)), "projects": projects},
        )
        reviews.require_queue_capacity(actor, [KIND])
    return review, True


def _stopping_rules(stopped: Violation) -> list[UUID]:
    rows = Violation.objects.filter(call_id=stopped.call_id, outcome__in=["denied", "asked"]).exclude(action="warn")
    in_force = rows.filter(rule__in=Cell.objects.in_force()).order_by("-action", "rule__sequence")
    if not (rules := list(in_force.values_list("rule", flat=True))):
        raise Conflict("No guard in force stopped that call, so it needs no exception.", code="not_stopped")
    if not stopped.fingerprint or not is_whole(stopped.detail):
        raise Conflict("A reviewer could not be shown that call whole. Make it shorter, or try it again.")
    return rules


def _latest(fingerprint: str, rules: Collection[UUID]) -> Review | None:
    """The request for this call that still counts: it covers these rules, and is neither used nor lapsed."""
    requests = Review.objects.filter(kind=KIND, fingerprint=fingerprint, details__rules__contains=[*map(str, rules)])
    requests = requests.exclude(status=Review.Status.REJECTED, closed_at__lt=timezone.now() - REFUSAL_STANDS)
    latest = requests.select_for_update(no_key=True).order_by("-created_at").first()
    return latest if latest and state_of(latest) in ("open", "rejected", "allowed") else None


def state_of(review: Review) -> str:
    """One of open, rejected, moot, allowed, used and lapsed."""
    if review.status != Review.Status.APPROVED:
        return review.status
    if "used_at" in review.details:
        return "used"
    return "allowed" if datetime.fromisoformat(review.details["until"]) > timezone.now() else "lapsed"


def use_exception(*, actor: Actor, call_id: UUID, digest: str, rules: Collection[UUID]) -> Review | None:
    """Return the request for this call, if any. If a person has allowed it, this uses it up."""
    with transaction.atomic():
        review = _latest(violations.fingerprint_of(actor, digest), rules)
        if review and state_of(review) == "allowed":
            review.details |= {"used_at": timezone.now().isoformat(), "used_by": str(call_id)}
            review.save(update_fields=["details"])
            audit.record(actor, "guard.use_exception", review.subject_id, review=str(review.id))
    return review


def requests_about(rule_ids: Collection[UUID]) -> QuerySet[Review]:
    return Review.objects.filter(kind=KIND, details__rules__has_any_keys=list(map(str, rule_ids)))


def _rules_of(review: Review) -> QuerySet[Cell]:
    return Cell.objects.with_related().filter(pk__in=review.details["rules"]).order_by("sequence")


def _moment(review: Review, name: str) -> datetime | None:
    return datetime.fromisoformat(review.details[name]) if name in review.details else None


class ExceptionReview(ReviewKind):
    rejection = REJECT.name
    outcomes = {ALLOW: "Allowed. The agent can now make that call, once.", REJECT.name: "Rejected. It stays stopped."}

    def show(self, review: Review) -> ReviewDisplay:
        rules, agent = list(_rules_of(review)), Principal.objects.get(pk=review.details["agent"])
        minutes = constitution.current().conflicts.exception_minutes
        allow = Action(ALLOW, f"Allow it once, within {minutes} min", "a", "primary")
        call: dict[str, Any] = review.payload.metadata | {
            "detail": review.payload.content,
            "agent": agent.name,
            "session_id": review.session_id,
            "state": state_of(review),
            "until": _moment(review, "until"),
            "used_at": _moment(review, "used_at"),
        }
        asker = f"The agent {agent} asks to" if review.actor == agent else f"{review.actor} asks that {agent} may"
        return ReviewDisplay(
            review=review,
            sentence=f"{asker} make one call that {'rules stop' if rules[1:] else 'a rule stops'}.",
            template="memory/exception.html",
            context={"call": call, "agent": agent, "rules": rules},
            entries={"call": call, "cell": present_cell(rules[0]), "rules": list(map(present_cell, rules))},
            actions=[allow, REJECT] if review.is_open else [],
            versions=versions_of(rules),
            authors=set() if any(rule.state.is_critical_rule for rule in rules) else None,
        )

    def changes_since(self, seen: Mapping[str, int], now: ReviewDisplay) -> list[str]:
        return changes_since(seen, now)

    def lock_entries(self, review: Review, versions: Mapping[str, int]) -> bool:
        rulebook.lock()
        return versions_of(list(_rules_of(review))) == versions

    def is_moot(self, review: Review, subject: Cell | None = None) -> bool:
        return not _rules_of(review).filter(pk__in=Cell.objects.in_force(), guards__isnull=False).exists()

    def close_if_moot(self, review: Review) -> None:
        if self.is_moot(review) or not review.fingerprint:  # An erasure clears that.
            reviews.close_as_moot(review)

    def carry_out(self, display: ReviewDisplay, decision: Decision, commit: Commit) -> None:
        with commit():
            if decision.action == ALLOW:
                minutes = constitution.current().conflicts.exception_minutes
                display.review.details["until"] = (timezone.now() + timedelta(minutes=minutes)).isoformat()

    def undo(self, review: Review, actor: Actor, reason: str) -> None:
        with transaction.atomic():
            if "used_at" in Review.objects.select_for_update(no_key=True).get(pk=review.pk).details:
                raise Conflict("The agent has made the call already, so this cannot be undone.")
            review.details.pop("until", None)
            reviews.reopen(review, actor, reason)
