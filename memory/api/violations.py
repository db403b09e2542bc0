"""Calls that met a guard, and one-time exceptions for them."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.absolute_urls import absolute_url
from governance.agents import principal_filter
from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Choice, Instant, SessionInput, Strings, Text, Whole
from governance.api.pagination import PageQuery, page
from governance.api.schema import example, page_of, replies
from governance.errors import NotFound
from governance.models import Review
from memory.api.serializers import inputs, outputs
from memory.guards import exceptions, violations
from memory.models import Violation
from openmemo.guards.form import ACTIONS
from openmemo.guards.matching import MOST_MATCHES
from openmemo.rules.tags import fold

SOME_ID = "3fa85f64-5717-4562-b3fc-2c963f66afa6"
MESSAGES = {
    "open": "This waits for a person. Once they allow it, make the same call again, unchanged, in this session.",
    "allowed": "A person has allowed it. Make the same call again, unchanged, in this session.",
    "rejected": "A person has rejected this. Asking again does not reopen it.",
}


class ViolationQuery(PageQuery):
    rule_id = s.UUIDField(required=False)
    session_id = Text(required=False, max_length=200)
    project = Text(required=False)
    outcome = Choice(Violation.Outcome.values, required=False)
    since = Instant(required=False)
    until = Instant(required=False)


class GuardMatch(s.Serializer):
    rule_id = s.UUIDField()
    version = Whole(min_value=1, max_value=inputs.MAX_VERSION)
    guard = inputs.GuardField()
    action = Choice(ACTIONS)


@example(
    id=SOME_ID,
    outcome="denied",
    detail="pip install ruff",
    matches=[{"rule_id": SOME_ID, "version": 1, "guard": {"command": "pip", "action": "deny"}, "action": "deny"}],
)
class CallReport(inputs.LateInput):
    id = s.UUIDField(help_text="A new one for each call. A retry with it changes nothing.")
    outcome = Choice(Violation.Outcome.values)
    matches = Strings(child=GuardMatch(), allow_empty=False, max_length=MOST_MATCHES)
    detail = Text(allow_blank=True, help_text="The command, or the tool and its files.")
    tool = Text(required=False, max_length=200)
    folder = Text(required=False, max_length=1000)
    digest = Text(required=False, max_length=64, help_text="Equal for the same call. An exception needs it.")
    project = Text(required=False, max_length=200)
    host = Text(required=False, max_length=30)
    exception_id = s.UUIDField(required=False)
    idempotency_key = Text(required=False, help_text="Ignored, since `id` serves as one.")


@example(reason="The staging stack is half created, and only a destroy clears it.")
class ExceptionRequest(SessionInput):
    reason = Text(max_length=MAX_REASON)
    idempotency_key = Text(required=False, help_text="Ignored, since a repeated request opens no second review.")


@example(id=SOME_ID, digest="As in the call's report", rules=[SOME_ID])
class ExceptionUse(SessionInput):
    id = s.UUIDField(help_text="That the call's report will have.")
    digest = Text(max_length=64)
    rules = Strings(child=s.UUIDField(), allow_empty=False, max_length=MOST_MATCHES, help_text="Those that stop it.")


class ViolationShape(s.Serializer):
    id, call_id, rule_id = s.UUIDField(), s.UUIDField(), s.UUIDField()
    rule_version = s.IntegerField()
    guard = inputs.GuardField()
    agent = s.CharField()
    session_id = s.CharField(allow_null=True)
    action = s.ChoiceField(ACTIONS)
    outcome = s.ChoiceField(Violation.Outcome.values)
    detail = s.CharField(help_text="With credentials masked.")
    tool, folder, project, host = (s.CharField(allow_blank=True) for _ in range(4))
    exception_id = s.UUIDField(allow_null=True, help_text="The review that allowed it.")
    created_at = s.DateTimeField()

    class Meta:
        ref_name = "Violation"


class ExceptionState(s.Serializer):
    status = s.ChoiceField(["none", "open", "rejected", "allowed", "used"])
    review_id = s.UUIDField(required=False)
    review_status, review_url, note, outcome, message = (s.CharField(required=False) for _ in range(5))
    warnings = outputs.texts(required=False)


def _present(violation: Violation) -> dict[str, Any]:
    stored = {name: getattr(violation, name) for name in ViolationShape._declared_fields if name != "agent"}
    return stored | {"agent": violation.actor.name, "session_id": violation.session_id or None}


def _present_exception(request: Request, review: Review) -> dict[str, Any]:
    return {
        "status": exceptions.state_of(review),
        "review_id": review.id,
        "review_status": review.status,
        "review_url": absolute_url(request, review.get_absolute_url()),
        "note": review.why_not,
    }


class Violations(KeyView):
    @extend_schema(
        operation_id="list_violations", parameters=[ViolationQuery], responses=replies(page_of(ViolationShape))
    )
    def get(self, request: Request) -> Response:
        """List the calls that met a guard, newest first. An agent sees its own; a person may filter by `agent_id`."""
        query = self.read_query(ViolationQuery)
        lookups = {
            "rule": query.get("rule_id"),
            "session_id": self.actor.session_id,
            "project": fold(query.get("project", "")),
            "outcome": query.get("outcome"),
            "created_at__gte": query.get("since"),
            "created_at__lte": query.get("until"),
        }
        found = violations.visible_to(self.actor).filter(**{name: value for name, value in lookups.items() if value})
        found = found.filter(principal_filter("actor", self.named_agent))
        return page(request, query, found, ("-created_at", "-id"), _present)

    @extend_schema(operation_id="report_violation", request=CallReport, responses=replies(outputs.Written, 200, 201))
    def post(self, request: Request) -> Response:
        """Record a call that met some guards. The hooks and the SDK do this."""
        data = self.read(CallReport)
        data.pop("idempotency_key", None)
        report = violations.ReportedCall(made_at=data.pop("timing").made_at, **data)
        is_new = violations.record(actor=self.actor, report=report)
        return Response({"id": report.id, "outcome": "created" if is_new else "duplicate"}, 201 if is_new else 200)


class RequestException(KeyView):
    @extend_schema(
        operation_id="request_exception", request=ExceptionRequest, responses=replies(ExceptionState, 200, 201)
    )
    def post(self, request: Request, id: str) -> Response:
        """Ask a person to allow a stopped call once, in its session."""
        reason = self.read(ExceptionRequest)["reason"]
        try:
            violation_id = UUID(id)
        except ValueError:
            raise NotFound("That is not the id of a stopped call. Give the whole id, as the denial has it.") from None
        review, is_new = exceptions.request_exception(actor=self.actor, violation_id=violation_id, reason=reason)
        state = _present_exception(request, review)
        message = MESSAGES[state["status"]] + (f" They said: {review.why_not}" if review.why_not else "")
        reply = state | {"outcome": "held" if is_new else "duplicate", "message": message}
        return Response(reply, 201 if is_new else 200)


class UseException(KeyView):
    @extend_schema(operation_id="use_exception", request=ExceptionUse, responses=replies(ExceptionState))
    def post(self, request: Request) -> Response:
        """Before stopping a call, ask whether a person has allowed it. `used` says so, and is given only once."""
        data = self.read(ExceptionUse)
        review = exceptions.use_exception(actor=self.actor, call_id=data.pop("id"), **data)
        return self.reply(**_present_exception(request, review) if review else {"status": "none"})
