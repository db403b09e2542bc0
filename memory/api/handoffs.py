from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.fields import Instant, SessionInput, Strings, TagMap, Text
from governance.api.pagination import PageQuery
from governance.api.schema import example, page_of, replies
from governance.models import Agent, Group
from memory import handoffs
from memory.api.cells import CellView, split_cell_fields
from memory.api.serializers import inputs, outputs
from memory.cells.writes import Draft
from memory.context.budgeted_recall import filters
from memory.presenters import present_cell
from openmemo.rules.tags import fold


class Items(Strings):
    """A list of texts, or just one."""

    def __init__(self) -> None:
        super().__init__(child=Text(allow_blank=True), max_length=500)

    def to_internal_value(self, data: Any) -> list[Any]:
        return super().to_internal_value([data] if isinstance(data, str) else data)


@example(
    progress=["The migration is written and passes its tests."],
    decisions=["The old column stays for one release."],
    references=["migrations/0042_split_name.py"],
    next_steps=["Run it on staging."],
)
class HandoffInput(inputs.WriteInput, inputs.LateInput):
    destination = Text(default="", allow_blank=True, help_text="An agent. By default, the writer's own next run.")
    run = Text(default="", allow_blank=True, max_length=200, help_text="A name for the task or run that it is for.")
    progress, decisions, references, next_steps = Items(), Items(), Items(), Items()
    tags = TagMap(required=False)
    expires_at = Instant(required=False, allow_null=True)


class HandoffQuery(SessionInput, PageQuery):
    run = Text(default="")
    project = Text(default="", help_text="Leave out other projects' handoffs.")


class Handoff(outputs.Cell):
    origin = s.CharField()
    destination = s.CharField(allow_null=True)
    run = s.CharField(allow_null=True)
    progress, decisions, references, next_steps = (outputs.texts() for _ in handoffs.HEADINGS)


class Handoffs(CellView):
    @extend_schema(operation_id="list_handoffs", parameters=[HandoffQuery], responses=replies(page_of(Handoff)))
    def get(self, request: Request) -> Response:
        """List the handoffs whose destination is the caller, oldest first."""
        query = self.read_query(HandoffQuery)
        actor = self.viewpoint
        found = handoffs.addressed_to(actor, query["run"]).filter(filters(actor, "", (), query["project"]))
        return self.listing(query, found, lambda cell: present_cell(cell) | handoffs.parse_handoff(cell))

    @extend_schema(operation_id="hand_off", request=HandoffInput, responses=replies(outputs.Outcome, 200, 201))
    def post(self, request: Request) -> Response:
        """Leave progress, decisions, references and next steps for another agent or run."""
        fields, options = split_cell_fields(self.read(HandoffInput))
        parts = {name: options.pop(name) for name in handoffs.HEADINGS}
        destination, run = options.pop("destination"), options.pop("run")
        draft = Draft(fields, **options)
        outcome = handoffs.hand_off(actor=self.actor, parts=parts, draft=draft, destination=destination, run=run)
        known = (model.objects.filter(handle=fold(destination)).exists() for model in (Agent, Group))
        if destination.strip() and not any(known):
            self.warnings.append("No agent has the destination's name yet. Check its spelling.")
        return self.written(outcome)
