from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.agents import principal_filter
from governance.api.base import KeyView
from governance.api.fields import Input, Instant, Strings, Text
from governance.api.pagination import PageQuery, page
from governance.api.schema import page_of, replies
from memory.context import receipts
from memory.models import Receipt
from memory.models.receipts import Arrival


class ReceiptQuery(PageQuery):
    session_id = Text(required=False, max_length=200, help_text="Only this session.")
    cell = s.UUIDField(required=False, help_text="Only calls that gave this cell.")
    since = Instant(required=False)
    until = Instant(required=False)


class Cut(Input):
    rules = Strings(child=s.UUIDField(), max_length=100_000)
    in_file = Strings(
        child=s.UUIDField(), default=list, max_length=100_000, help_text="Rules that the host had loaded by itself."
    )


class Given(s.Serializer):
    id = s.UUIDField()
    version = s.IntegerField()


class GivenRule(Given):
    arrived = s.ChoiceField(
        [*Arrival.labels, "cut"], help_text="By this call, an earlier one, the host's instruction file, or not at all."
    )


class ReceiptShape(s.Serializer):
    id = s.UUIDField()
    agent = s.CharField()
    session_id = s.CharField(allow_null=True)
    route = s.CharField()
    host = s.CharField(allow_null=True)
    created_at = s.DateTimeField()
    rules_hash = s.CharField(allow_null=True, help_text="Null unless the call delivered the rules that apply.")
    rules = GivenRule(many=True)
    cut = s.ListField(child=s.UUIDField(), help_text="Those of `rules` that the agent's host had no room for.")
    memories = Given(many=True)

    class Meta:
        ref_name = "Receipt"


def _present(receipt: Receipt) -> dict[str, Any]:
    arrivals = receipts.arrivals_in(receipt)
    return {
        "id": receipt.id,
        "agent": receipt.actor.name,
        "session_id": receipt.session_id or None,
        "route": receipt.route,
        "host": receipt.host or None,
        "created_at": receipt.created_at,
        "rules_hash": receipt.rules_hash or None,
        "rules": [{"id": id, "version": number, "arrived": arrivals[id]} for id, number in receipts.rules_in(receipt)],
        "cut": receipt.cut,
        "memories": [{"id": cell, "version": version} for cell, version in receipts.memories_in(receipt)],
    }


class Receipts(KeyView):
    @extend_schema(operation_id="list_receipts", parameters=[ReceiptQuery], responses=replies(page_of(ReceiptShape)))
    def get(self, request: Request) -> Response:
        """List what agents were given, oldest first. An agent sees its own; a person may filter by `agent_id`."""
        query = self.read_query(ReceiptQuery)
        lookups = {
            "session_id": self.actor.session_id,
            "created_at__gte": query.get("since"),
            "created_at__lte": query.get("until"),
        }
        found = receipts.visible_to(self.actor).filter(**{name: value for name, value in lookups.items() if value})
        found = found.filter(principal_filter("actor", self.named_agent))
        if "cell" in query:
            found = found.filter(receipts.containing_cell(query["cell"]))
        return page(request, query, found, ("created_at", "id"), _present)


class ReportCut(KeyView):
    @extend_schema(operation_id="report_cut", request=Cut, responses=replies(ReceiptShape))
    def post(self, request: Request, id: UUID) -> Response:
        """Record that some of a receipt's rules did not fit in the agent's prompt, or were there already."""
        data = self.read(Cut)
        receipt = receipts.report_arrivals(actor=self.actor, receipt_id=id, cut=data["rules"], in_file=data["in_file"])
        return Response(_present(receipt))
