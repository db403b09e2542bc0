"""Rules that were held only because the judge was not ready, or their request had no time left for it."""

from django.db.models import QuerySet

from governance import constitution, reviews
from governance.actors import Actor
from governance.decisions import Decision
from governance.errors import Refusal, Stale
from governance.models import Review
from memory.cells import pending
from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER
from memory.inference.preparation import preparing
from memory.reviews.case import APPROVE, Case
from memory.storage.permissions import with_present_role

NOTE = "Put in force by the worker, as its writer asked: the judge found no conflict."


def _waiting() -> QuerySet[Review]:
    return Review.objects.open().filter(details__has_key=pending.DEFERRED)


def waiting() -> int:
    return _waiting().count()


def judge_next() -> int:
    """Judge the oldest, and return how many were taken. One with anything in its way is left to a person."""
    if not (review := _waiting().order_by("created_at").first()) or preparing(JUDGE, JUDGE_EMBEDDER):
        return 0
    try:
        display = reviews.close_if_moot_and_show(review)
        writer = with_present_role(review.actor, review.key)
        if review.is_open and writer.can_review and _is_clear(display.context["case"], writer):
            reviews.decide(review_id=review.id, decision=Decision(writer, APPROVE.name, display.token, NOTE))
    except Stale:  # Another rule has come in meanwhile, so it is judged again.
        return 1
    except Refusal:  # A person will meet the same refusal, and can act on it.
        pass
    assert review.subject_id
    pending.leave_to_a_person(review.subject_id)
    return 1


def _is_clear(case: Case, writer: Actor) -> bool:
    """Whether nobody has changed what they wrote, and nothing holds it."""
    old = case.cell.state if case.is_change else None
    was_changed = case.review.revision > 1 or case.review.details["version"] != case.cell.version
    if was_changed or (case.check and case.check.holds):
        return False
    return not pending.required_kind(writer, case.proposed, constitution.current(), old)
