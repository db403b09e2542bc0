"""Core blocks, the conversation log, and the context of all three tiers."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.fields import Choice, Flag, Instant, SessionInput, TagMap, Text, Whole
from governance.api.pagination import PageQuery
from governance.api.schema import example, page_of, replies
from governance.models import Visibility
from memory import tiers
from memory.api import retrieval
from memory.api.cells import CellView, split_cell_fields
from memory.api.serializers import inputs, outputs
from memory.cells.writes import Draft
from memory.context import receipts
from memory.context.budget import Loaded
from memory.context.budgeted_recall import filters
from memory.domain.state import MAX_BLOCK, MAX_CONTENT
from memory.presenters import present_cell, present_memory


@example(name="persona", content="You are terse, and you ask before you guess.")
class BlockInput(inputs.WriteInput, inputs.LateInput):
    name = Text(help_text="Such as persona, invariants or user.")
    content = Text(required=False, max_length=MAX_BLOCK)
    tags = TagMap(required=False, help_text="A person names the agent that it is for with an `agent` tag.")
    visibility = Choice(Visibility.values, required=False)
    delete = Flag(default=False)


class BlockQuery(SessionInput, PageQuery):
    project = Text(default="", help_text="Leave out other projects' blocks.")


@example(conversation="support-481", role="user", content="My parcel has not arrived.")
class TurnInput(inputs.WriteInput, inputs.LateInput):
    conversation = Text(default="default")
    role = Text(help_text="Such as user, assistant or tool.")
    content = Text(max_length=MAX_CONTENT)
    tags = TagMap(required=False)
    observed_at = Instant(required=False)


class TurnQuery(SessionInput, PageQuery):
    conversation = Text(default="default")
    last = s.IntegerField(required=False, min_value=1, max_value=500, help_text="Only so many of the newest.")


@example(text="Where is the parcel?", conversation="support-481", budget=2000)
class TiersInput(inputs.ContextInput):
    conversation = Text(default="default", max_length=200)
    recent = Whole(default=10, min_value=0, max_value=500, help_text="The most recent turns to include.")


class Tiers(outputs.Context):
    core = outputs.Hit(many=True)
    recent = outputs.Hit(many=True, help_text="The oldest first.")
    recall = outputs.Hit(many=True, help_text="Earlier turns that the text brings up.")
    wiki = outputs.Hit(many=True)


class Blocks(CellView):
    @extend_schema(operation_id="list_blocks", parameters=[BlockQuery], responses=replies(page_of(outputs.Cell)))
    def get(self, request: Request) -> Response:
        """List the caller's core blocks, and those that people have written."""
        query = self.read_query(BlockQuery)
        found = tiers.blocks(self.viewpoint).filter(filters(self.viewpoint, "", (), query["project"]))
        return self.listing(query, found, present_cell)

    @extend_schema(operation_id="set_block", request=BlockInput, responses=replies(outputs.Outcome, 200, 201))
    def post(self, request: Request) -> Response:
        """Write, replace or delete a core block. Its versions are those of its cell."""
        fields, options = split_cell_fields(self.read(BlockInput))
        name, delete = options.pop("name"), options.pop("delete")
        return self.written(tiers.set_block(actor=self.actor, name=name, draft=Draft(fields, **options), delete=delete))


class Turns(CellView):
    @extend_schema(operation_id="list_turns", parameters=[TurnQuery], responses=replies(page_of(outputs.Cell)))
    def get(self, request: Request) -> Response:
        """List a conversation's turns, oldest first. To search them, use `/recall` with `tier`."""
        query = self.read_query(TurnQuery)
        found = tiers.turns(self.viewpoint, query["conversation"])
        if "last" not in query:
            return self.listing(query, found, present_cell)
        receipts.record(self.actor, "list", latest := tiers.newest_cells(found, query["last"]))
        return self.reply(results=list(map(present_cell, latest[::-1])), next=None)

    @extend_schema(operation_id="log_turn", request=TurnInput, responses=replies(outputs.Outcome, 201))
    def post(self, request: Request) -> Response:
        """Append a turn. It is screened, and never filtered or merged."""
        fields, options = split_cell_fields(self.read(TurnInput))
        who = {name: options.pop(name) for name in ("conversation", "role")}
        return self.written(tiers.log_turn(actor=self.actor, draft=Draft(fields, **options), **who))


class Assemble(retrieval.Context):
    @extend_schema(operation_id="assemble", request=TiersInput, responses=replies(Tiers))
    def post(self, request: Request) -> Response:
        """As `/context`, with the core blocks and the recent turns first. Rules and core blocks ignore the budget."""
        return self.answer(tiers.assemble_tiers, TiersInput, _present_tiers)


def _present_tiers(memories: list[Loaded]) -> dict[str, Any]:
    found: dict[str, list[Any]] = {name: [] for name in ("core", "recent", "recall", "wiki", "memories")}
    for loaded in memories:
        found[tiers.tier_of(loaded)].append(present_memory(loaded))
    return found
