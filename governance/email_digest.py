"""One email a day, for each person who has given an address, while anything waits."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Min
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timesince

from governance import schedules
from governance.absolute_urls import public_url
from governance.extensions import REVIEW_KINDS
from governance.models import Notice, Person, Review
from governance.notices import delivery

EVERY = timedelta(hours=23, minutes=30)  # The job runs hourly, so a whole day would drift.


@transaction.atomic
def queue_digests() -> int:
    waiting = Review.objects.waiting()
    if not (settings.EMAIL_HOST and waiting.exists()):
        return 0
    due = Person.objects.filter(is_active=True).exclude(email="").exclude(digested_at__gt=timezone.now() - EVERY)
    kinds = list(waiting.values("kind").annotate(count=Count("pk"), since=Min("created_at")).order_by("since"))
    lines = [
        f"{REVIEW_KINDS[row['kind']].label}: {row['count']}, the oldest for {timesince(row['since'], depth=1)}"
        for row in kinds
    ]
    subject = f"OpenMemo: {sum(row['count'] for row in kinds)} to review"
    opt_out = f"To stop these, remove your address: {public_url(reverse('account'))}"
    people = list(due.select_for_update(no_key=True))
    for person in people:
        mine = f"Assigned to you: {waiting.filter(assignee=person.principal_id).count()}"
        text = "\n".join([*lines, mine, "", public_url(reverse("reviews")), "", opt_out])
        Notice.objects.create(person=person, body={"type": "digest", "subject": subject, "text": text})
        Person.objects.filter(pk=person.pk).update(digested_at=timezone.now())
        schedules.wake(delivery.JOB)
    return len(people)
