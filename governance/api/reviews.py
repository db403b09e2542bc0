from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from governance import approvals, audit, ownership, reviews
from governance.absolute_urls import absolute_url
from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Choice, Input, Instant, Text
from governance.api.pagination import PageQuery, page
from governance.api.schema import AGENT_ID, example, page_of, replies
from governance.decisions import Decision
from governance.extensions import REVIEW_KINDS
from governance.models import Review
from governance.secret_detection import masked


class ReviewQuery(PageQuery):
    status = Choice([*Review.Status.values, "closed"], required=False)
    kind = Text(required=False)
    project = Text(required=False)
    mine = serializers.BooleanField(
        default=False, help_text="Those assigned to the caller, or about a project or a rule of theirs."
    )

    def validate_kind(self, kind: str) -> str:
        return Choice(list(REVIEW_KINDS)).to_internal_value(kind)


@example(action="reject", token="The review's token", note="We keep the backup.")
class DecisionInput(Input):
    action = Text(help_text="One of the review's `actions`.")
    token = Text(help_text="From the review as you saw it.")
    note = Text(default="", allow_blank=True, max_length=MAX_REASON)
    content = Text(required=False, help_text="To edit the text first.")
    keep = serializers.ListField(
        child=serializers.UUIDField(), required=False, help_text="The `conflicts` that stay in force as they are."
    )
    expires_at = Instant(required=False, allow_null=True, help_text="With `override`: when the exception ends.")


@example(token="The review's token", content="Never deploy on Fridays after 14:00 UTC.")
class AmendmentInput(Input):
    token = Text()
    content = Text()


class ReviewState(serializers.Serializer):
    """Agents get no `token`, `summary` or entries."""

    id = serializers.UUIDField()
    kind = serializers.CharField()
    status = serializers.ChoiceField(Review.Status.choices)
    url = serializers.CharField()
    subject_id = serializers.UUIDField()
    opened_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    closed_at = serializers.DateTimeField(allow_null=True)
    action = serializers.CharField(allow_null=True)
    actions = serializers.ListField(child=serializers.CharField())
    token = serializers.CharField(required=False, allow_null=True)
    summary = serializers.CharField(required=False)
    reason = serializers.CharField(required=False)
    note = serializers.CharField(required=False, help_text="An agent gets only that of a rejection.")
    revision = serializers.IntegerField(required=False)
    assignee, endorsed_by = (serializers.CharField(required=False, allow_null=True) for _ in range(2))
    projects = serializers.ListField(child=serializers.CharField(), required=False)
    awaits = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="One of the `owners` of each must still agree."
    )
    snoozed_until = serializers.DateTimeField(required=False, allow_null=True)
    closed_by = serializers.CharField(required=False, allow_null=True)
    cell = serializers.DictField(required=False, help_text="The entry as it is stored.")
    proposed = serializers.DictField(required=False, help_text="The entry as approval would leave it.")
    conflicts = serializers.ListField(child=serializers.DictField(), required=False)
    beliefs = serializers.ListField(child=serializers.DictField(), required=False, help_text="With their evidence.")
    flags = serializers.ListField(child=serializers.DictField(), required=False, help_text="What screening found.")
    staleness = serializers.ListField(child=serializers.DictField(), required=False, help_text="What changed in code.")
    cautions = serializers.ListField(child=serializers.CharField(), required=False, help_text="What a choice costs.")
    nearest = serializers.ListField(child=serializers.DictField(), required=False)


class ReviewView(KeyView):
    def present(self, review: Review) -> dict[str, Any]:
        display = reviews.close_if_moot_and_show(review) if self.actor.reads_all else None
        state = {
            "id": review.id,
            "kind": review.kind,
            "status": review.status,
            "url": absolute_url(self.request, review.get_absolute_url()),
            "subject_id": review.subject_id,
            "opened_by": review.actor.name,
            "created_at": review.created_at,
            "closed_at": review.closed_at,
            "action": review.action or None,
            "actions": [],
        }
        if not display:
            return state | {"note": review.why_not}
        awaited = approvals.awaited(display) if review.is_open else []
        return {
            **state,
            "actions": [action.name for action in display.actions],
            "token": display.token if review.is_open else None,
            "summary": display.sentence,
            "reason": review.payload.reason,
            "note": masked(review.note.reason) if review.note else "",
            "closed_by": review.closed_by and review.closed_by.name,
            "revision": review.revision,
            "assignee": review.assignee and review.assignee.name,
            "snoozed_until": review.snoozed_until,
            "endorsed_by": (approvals.endorsement(display) or {}).get("name"),
            "projects": review.projects,
            "awaits": [{"of": owners.of, "owners": owners.names} for owners in awaited],
            **display.entries,
        }

    def read_decision(self, shape: type[Input], id: UUID) -> Decision:
        # An agent is told that it may not decide, rather than that its request lacks a token.
        self.read(Input)
        with audit.refusals(self.actor, "review.decide", id):
            self.actor.require_reviewer("decide a review")
        given: dict[str, Any] = {"action": "amend"} | self.read(shape)
        return Decision(self.actor, **given)


class ReviewList(ReviewView):
    @extend_schema(operation_id="list_reviews", parameters=[ReviewQuery], responses=replies(page_of(ReviewState)))
    def get(self, request: Request) -> Response:
        """List reviews as the queue does: rules first, then the oldest. An agent sees only the state of its own."""
        query = self.read_query(ReviewQuery)
        found = reviews.visible_to(self.actor)
        if query.get("status") == "closed":
            found = found.exclude(status=Review.Status.OPEN)
        elif "status" in query:
            found = found.filter(status=query["status"])
        if "kind" in query:
            found = found.filter(kind=query["kind"])
        if "project" in query:
            found = found.filter(scope__contains=[f"project:{ownership.project_name(query['project'])}"])
        if query["mine"]:
            found = found.filter(ownership.routed_to(self.actor.principal))
        return page(request, query, found, ("rank", "created_at", "id"), self.present)


class ReviewDetail(ReviewView):
    @extend_schema(operation_id="get_review", parameters=[AGENT_ID], responses=replies(ReviewState))
    def get(self, request: Request, id: UUID) -> Response:
        """Show a review as it stands now."""
        self.read_query()
        return Response(self.present(reviews.get_review(self.actor, id)))


class Decide(ReviewView):
    @extend_schema(operation_id="decide_review", request=DecisionInput, responses=replies(ReviewState))
    def post(self, request: Request, id: UUID) -> Response:
        """Decide a review. 409 if it is closed, or if anything shown has changed since `token` was issued."""
        return Response(self.present(reviews.decide(review_id=id, decision=self.read_decision(DecisionInput, id))))


class Amend(ReviewView):
    @extend_schema(operation_id="amend_review", request=AmendmentInput, responses=replies(ReviewState))
    def post(self, request: Request, id: UUID) -> Response:
        """Edit the proposed text and check it again, deciding nothing."""
        return Response(self.present(reviews.amend(review_id=id, decision=self.read_decision(AmendmentInput, id))))
