"""One email a day, for each person who has given an address, while anything waits that is theirs to decide."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timesince

from governance import ownership, schedules
from governance.absolute_urls import public_url
from governance.extensions import REVIEW_KINDS
from governance.models import Notice, Person, Review, Role
from governance.notices import delivery

EVERY = timedelta(hours=23, minutes=30)  # The job runs hourly, so a whole day would drift.


@transaction.atomic
def queue_digests() -> int:
    waiting = Review.objects.waiting()
    if not (settings.EMAIL_HOST and waiting.exists()):
        return 0
    due = Person.objects.filter(is_active=True).exclude(email="").exclude(digested_at__gt=timezone.now() - EVERY)
    people, sent = list(due.exclude(role=Role.MEMBER).select_for_update(no_key=True)), 0
    owned = dict(zip(rules := list(waiting.exclude(rule_ids=[])), ownership.of_reviews(rules), strict=True))
    for person in people:
        mine = waiting.filter(ownership.routed_to(person.principal))
        # Those that have owners go to them, and to the admins.
        others = [review.pk for review, owners in owned.items() if owners and not person.is_admin]
        if kinds := _by_kind(waiting.filter(~Q(pk__in=others) | Q(pk__in=mine))):
            _queue(person, kinds, mine.count())
            sent += 1
    return sent


def _by_kind(reviews: QuerySet[Review]) -> list[Any]:
    return list(reviews.values("kind").annotate(count=Count("pk"), since=Min("created_at")).order_by("since"))


def _queue(person: Person, kinds: list[Any], mine: int) -> None:
    lines = [
        f"{REVIEW_KINDS[row['kind']].label}: {row['count']}, the oldest for {timesince(row['since'], depth=1)}"
        for row in kinds
    ]
    subject = f"OpenMemo: {sum(row['count'] for row in kinds)} to review"
    opt_out = f"To stop these, remove your address: {public_url(reverse('account'))}"
    own = f"Assigned to you, or yours as an owner: {mine}"
    text = "\n".join([*lines, own, "", public_url(reverse("reviews")), "", opt_out])
    Notice.objects.create(person=person, body={"type": "digest", "subject": subject, "text": text})
    Person.objects.filter(pk=person.pk).update(digested_at=timezone.now())
    schedules.wake(delivery.JOB)
