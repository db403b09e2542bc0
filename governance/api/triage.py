from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import reviews, triage
from governance.api.fields import MAX_REASON, Input, Instant, Text, Whole
from governance.api.reviews import ReviewState, ReviewView
from governance.api.schema import example, replies


@example(assignee="platform-lead", comment="This is about your service.")
class TriageInput(Input):
    assignee = Text(required=False, allow_blank=True, help_text="A person, or empty for nobody.")
    snoozed_until = Instant(required=False, allow_null=True)
    comment = Text(required=False, max_length=MAX_REASON)

    def validate(self, attrs: dict[str, object]) -> dict[str, object]:
        if not attrs.keys() - {"agent_id", "user_id"}:
            raise s.ValidationError({"body": "Give assignee, snoozed_until or comment."})
        return attrs


@example(reason="I misread it.")
class Reopening(Input):
    revision = Whole(required=False, help_text="The review's, as you saw it. 409 if it has been decided again since.")
    reason = Text(default="", allow_blank=True, max_length=MAX_REASON)


class Triage(ReviewView):
    @extend_schema(operation_id="triage_review", request=TriageInput, responses=replies(ReviewState))
    def post(self, request: Request, id: UUID) -> Response:
        """Assign a review, snooze it, or comment on it. For reviewers."""
        data = self.read(TriageInput)
        if "assignee" in data:
            triage.assign(actor=self.actor, review_id=id, to=data["assignee"])
        if "snoozed_until" in data:
            triage.snooze(actor=self.actor, review_id=id, until=data["snoozed_until"])
        if "comment" in data:
            triage.comment(actor=self.actor, review_id=id, text=data["comment"])
        return Response(self.present(reviews.get_review(self.actor, id)))


class Undo(ReviewView):
    @extend_schema(operation_id="undo_decision", request=Reopening, responses=replies(ReviewState))
    def post(self, request: Request, id: UUID) -> Response:
        """Put back what a decision changed, and reopen its review. 409 if that has changed since."""
        data = self.read(Reopening)
        return Response(self.present(triage.undo(actor=self.actor, review_id=id, **data)))
