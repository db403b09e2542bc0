from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import access
from governance.api.base import KeyView
from governance.api.fields import Choice, Flag, Input, SessionInput, Strings, TagMap, Text
from governance.api.pagination import PageQuery, page
from governance.api.schema import AGENT_ID, USER_ID, example, page_of, replies
from memory.api.serializers import outputs
from memory.api.serializers.inputs import LateInput
from memory.context import receipts, summaries
from memory.lifecycle import feedback, forgetting, maintenance, report
from memory.models import Summary
from memory.presenters import present_cell, present_summary
from memory.storage import reads

SECONDS = 20


@example(outcome="success", task="Release the API", steps=["Run the tests", "Tag the commit", "Push the tag"])
class Report(LateInput):
    idempotency_key = Text(required=False, max_length=200, help_text="Not needed: a retry never counts twice.")
    outcome = Choice(["success", "failure"])
    cell_ids = Strings(child=s.UUIDField(), default=list, max_length=200, help_text="The cells that were used.")
    task = Text(default="", allow_blank=True, max_length=500)
    steps = Strings(child=Text(max_length=1000, allow_blank=True), default=list, max_length=50, help_text="In order.")
    tags = TagMap(default=tuple, help_text="For a playbook that comes of these steps.")


class Reported(s.Serializer):
    outcome = s.CharField()
    id = s.UUIDField(allow_null=True)
    cells = s.ListField(child=s.DictField(), help_text="Each one's `id`, `stage` and `success_rate`.")
    playbook = outputs.Cell(allow_null=True)
    warnings = outputs.texts(required=False)


class Feedback(KeyView):
    @extend_schema(operation_id="feedback", request=Report, responses=replies(Reported))
    def post(self, request: Request) -> Response:
        """Report how a task went. An outcome counts once in a session, or without one, once in a day."""
        data = self.read(Report)
        data.pop("idempotency_key", None)
        result = feedback.report(actor=self.actor, given=data.pop("tags"), at=data.pop("timing").made_at, **data)
        self.warnings += [f"There is no cell {cell_id}." for cell_id in result.unknown]
        cells = [{"id": cell.id, "stage": cell.stage, "success_rate": cell.success_rate} for cell in result.cells]
        playbook = result.playbook and present_cell(result.playbook)
        return self.reply(outcome="recorded", id=None, cells=cells, playbook=playbook)


class CellLifecycle(s.Serializer):
    stage = s.CharField()
    strength = s.FloatField()
    dormant_at = s.DateTimeField(allow_null=True, help_text="Unless it is used before.")
    uses = s.IntegerField()
    occurrences = s.IntegerField()
    successes = s.IntegerField()
    failures = s.IntegerField()
    suggested_scene = s.CharField(allow_null=True)


class Lifecycle(KeyView):
    @extend_schema(operation_id="get_lifecycle", parameters=[AGENT_ID, USER_ID], responses=replies(CellLifecycle))
    def get(self, request: Request, id: UUID) -> Response:
        """Read how a cell has been used, and how far it has faded."""
        self.read_query(SessionInput)
        return self.reply(**report.lifecycle_report(reader := self.viewpoint, reads.get_cell(reader, id)))


class Wake(KeyView):
    @extend_schema(operation_id="wake_cell", request=None, responses=replies(outputs.Cell))
    def post(self, request: Request, id: UUID) -> Response:
        """Bring back a cell that has been forgotten."""
        self.read(SessionInput)
        return self.reply(**present_cell(forgetting.wake(actor=self.actor, cell_id=id)))


class SummaryQuery(PageQuery, SessionInput):
    level = s.IntegerField(min_value=0, max_value=2, required=False, help_text="By default 0, or all under a `parent`.")
    parent = s.UUIDField(required=False)  # type: ignore[assignment]


class Summaries(KeyView):
    @extend_schema(
        operation_id="list_summaries", parameters=[SummaryQuery], responses=replies(page_of(outputs.Summary))
    )
    def get(self, request: Request) -> Response:
        """List an agent's own profile, categories or episodes. People get everyone's."""
        query, reader = self.read_query(SummaryQuery), self.viewpoint
        found = summaries.with_related().filter(
            **{name: query[name] for name in ("level", "parent") if name in query} or {"level": 0}
        )

        def present(summary: Summary) -> object:
            shown = summaries.show(reader, [summary])
            receipts.record(self.actor, "summary", [line.cell for item in shown for line in item.lines])
            return present_summary(shown[0]) if shown else None

        own = found.filter(access.for_end_user(reader))
        own = own if reader.reads_all else own.filter(owner=reader.principal)
        return page(request, query, own, ("created_at", "id"), present)


@example(dry_run=True)
class Maintenance(Input):
    dry_run = Flag(default=False)


class Maintained(s.Serializer):
    runs = s.ListField(child=s.DictField(), help_text="Each has its `job`, its `changes` and any `error`.")
    unfinished = outputs.texts(help_text="Jobs that the worker goes on with.")
    dry_run = s.BooleanField()


class Maintain(KeyView):
    @extend_schema(operation_id="maintain", request=Maintenance, responses=replies(Maintained))
    def post(self, request: Request) -> Response:
        """Run the lifecycle's jobs now, for up to 20 seconds. For reviewers."""
        data = self.read(Maintenance)
        return self.reply(**maintenance.maintain(actor=self.actor, seconds=SECONDS, **data).present())
