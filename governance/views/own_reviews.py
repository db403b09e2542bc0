"""What a member sees in place of the queue: what they and their agents asked for, and what came of it."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from governance import ownership, reviews
from governance.actors import Actor
from governance.models import AuditEvent

LISTED = 100


def own_reviews(request: HttpRequest, actor: Actor, id: UUID | None) -> HttpResponse:
    if request.method == "POST":
        actor.require_reviewer("decide a review")
    found = [reviews.get_review(actor, id)] if id else list(reviews.visible_to(actor).order_by("-created_at")[:LISTED])
    # As it was asked: a reviewer may have edited the review's own text.
    opened = AuditEvent.objects.filter(action="review.open", subject_id__in=[review.id for review in found])
    asked = {event.subject_id: event.payload for event in opened.select_related("payload")}
    rows = [
        {"review": review, "asked": asked.get(review.id), "owners": ownership.names_in(owners)}
        for review, owners in zip(found, ownership.of_reviews(found), strict=True)
    ]
    return render(request, "governance/own_reviews.html", {"rows": rows, "only_one": bool(id)})
