"""A write that is retried with its idempotency key gets its first outcome again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.db import IntegrityError
from django.utils import timezone

from governance.actors import Actor
from governance.errors import Conflict, Refusal
from governance.models import WriteRecord
from governance.models.history import digest_of
from governance.sql import Select

T = TypeVar("T")
RECORDS = Select(WriteRecord)
ERASED = {"name": "erased"}
LONGEST_LAG = 10  # Seconds


class Timing(NamedTuple):
    """A client's clock may be wrong. So it states an age, and its stamp counts only where the two agree."""

    made_at: datetime | None = None  # Of a write that waited, by our clock.
    stamp: int | None = None

    @classmethod
    def of(cls, waited: int, stamp: int | None) -> "Timing":
        if not waited:
            return cls(None, stamp)
        by_age = timezone.now() - timedelta(milliseconds=waited)  # Late, by the time that the request took to get here.
        lag = by_age.timestamp() - (stamp or 0) / 1e6
        return cls(by_age - timedelta(seconds=lag if 0 < lag < LONGEST_LAG else 0), stamp)


ON_TIME = Timing()


@dataclass(frozen=True)
class Attempt:
    key: str
    request_digest: str
    stamp: int | None = None

    @classmethod
    def of(cls, key: str | None, *request: Any, stamp: int | None = None) -> "Attempt | None":
        return cls(key, digest_of([key, *request]), stamp) if key else None

    def record(self, actor: Actor, outcome: dict[str, Any]) -> WriteRecord:
        return WriteRecord(
            owner=actor.principal,
            end_user_id=actor.end_user_id,
            idempotency_key=self.key,
            request_digest=self.request_digest,
            outcome=outcome | ({"stamp": self.stamp} if self.stamp else {}),
        )

    def outcome_in(self, record: WriteRecord, actor: Actor) -> dict[str, Any]:
        outcome = _outcome_for(actor, record)
        if record.request_digest != self.request_digest:
            raise _key_reused()
        return outcome


def _outcome_for(actor: Actor, record: WriteRecord) -> dict[str, Any]:
    if record.outcome == ERASED:
        raise erased_since()
    if record.end_user_id != actor.end_user_id:
        raise _key_reused()
    return record.outcome


def erased_since() -> Conflict:
    return Conflict("This was written before, and its end user has been erased since.", code="erased")


def _key_reused() -> Conflict:
    problem = "This idempotency key was already used for a different request."
    return Conflict(problem, code="idempotency_key_reused", fields={"idempotency_key": [problem]})


def outcomes_stamped_before(actor: Actor, timing: Timing) -> list[dict[str, Any]]:
    """Return the outcomes of the actor's writes that were made before this one, but stored after it was made."""
    if not timing.stamp:
        return []
    found = WriteRecord.objects.filter(owner=actor.principal, created_at__gte=timing.made_at)
    return list(found.filter(outcome__stamp__lt=timing.stamp).values_list("outcome", flat=True))


def first_outcome(actor: Actor, key: str) -> dict[str, Any] | None:
    record = earlier_records(actor, [Attempt(key, "")]).get(key)
    return _outcome_for(actor, record) if record else None


def earlier_records(actor: Actor, attempts: Iterable[Attempt | None]) -> dict[str, WriteRecord]:
    keys = [attempt.key for attempt in attempts if attempt]
    found = RECORDS.where("owner_id = %s AND idempotency_key = ANY(%s)", actor.principal.pk, keys) if keys else []
    return {record.idempotency_key: record for record in found}


def once(actor: Actor, attempt: Attempt | None, perform: Callable[[], T], replay: Callable[[dict[str, Any]], T]) -> T:
    """Call `perform`, or on a retry `replay`. `perform` must save the attempt's record in its own transaction."""
    if not attempt:
        return perform()
    first = earlier_records(actor, [attempt]).get(attempt.key)
    if not first:
        try:
            return perform()
        except (IntegrityError, Refusal):
            # The same request may have committed meanwhile, which is what made this one fail.
            if not (first := earlier_records(actor, [attempt]).get(attempt.key)):
                raise
    return replay(attempt.outcome_in(first, actor))
