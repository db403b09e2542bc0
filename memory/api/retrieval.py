from collections.abc import Callable
from itertools import chain
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance import tags
from governance.api.base import KeyView
from governance.api.fields import SessionInput
from governance.api.schema import AGENT_ID, USER_ID, replies
from governance.extensions import CONTEXT_SOURCES
from memory.api.compat import first_release
from memory.api.serializers import inputs, outputs
from memory.context import prompt_block, receipts
from memory.context.budget import Loaded, cells_of
from memory.context.budgeted_recall import recall
from memory.context.prompt_block import assemble
from memory.context.reconstruct import reconstruct
from memory.domain import short_forms
from memory.inference.errors import JudgeUnavailable, ModelUnavailable
from memory.judge import compare
from memory.presenters import present_cell, present_judgement, present_memory, present_story, present_summary
from memory.storage import reads, rulebook
from openmemo.rules.tags import fold


class Context(KeyView):
    @extend_schema(operation_id="context", request=inputs.ContextInput, responses=replies(outputs.Context))
    def post(self, request: Request) -> Response:
        """Every rule that applies, whatever the budget, and the memories that fit in what is left."""
        return self.answer(
            assemble, inputs.ContextInput, lambda loaded: {"memories": list(map(present_memory, loaded))}
        )

    def answer(
        self,
        assembling: Callable[..., prompt_block.Context],
        shape: type[inputs.ContextInput],
        present: Callable[[list[Loaded]], dict[str, Any]],
    ) -> Response:
        data = self.read(shape)
        without, host = [name for name in CONTEXT_SOURCES if not data.pop(name)], data.pop("host")
        revision = rulebook.revision()  # First: a change that comes meanwhile must not pass for delivered.
        context = assembling(self.viewpoint, given=data.pop("tags"), without=without, **data)
        memories: dict[str, Any] = present([]) | {"summaries": []}
        with context.doing_without("Memories"):
            memories = present(context.memories) | {"summaries": list(map(present_summary, context.summaries))}
        if "held" in data:
            memories["entries"] = [entry._asdict() for entry in context.entries]
        receipt_id = None
        with context.doing_without("Receipts"):
            # A check before a tool call that finds nothing new has delivered nothing.
            if context.rules or context.budget or "held" not in data:
                receipt_id = self.record(context, host)
        self.warnings += filter(None, [context.problem])
        rules = {"rules": [present_cell(rule) for rule in context.rules], "block": context.block}
        if first_release.is_first_client(self.request):
            rules = first_release.flatten_rules(rules, context.rules)
        return self.reply(
            **{name: [extra.presented for extra in extras] for name, extras in context.extras.items()},
            **rules,
            **memories,
            rules_hash=context.rules_hash,
            revision=revision,
            receipt_id=receipt_id,
            tokens=context.tokens,
            over_budget=context.over_budget,
            tags=tags.to_mapping(context.tags),
            detected=tags.to_mapping(context.detected),
            degraded=context.degraded,
        )

    def record(self, context: prompt_block.Context, host: str) -> UUID | None:
        given: list[Any] = [*cells_of(context.memories), *chain.from_iterable(context.extras.values())]
        given += [line.cell for summary in context.summaries for line in summary.lines]
        held = context.held if any(context.held) else None
        return receipts.record(
            self.actor, "context", given, context.applying, host=host, held=held, context=context.tags
        )


class Recall(KeyView):
    @extend_schema(operation_id="recall", request=inputs.RecallInput, responses=replies(outputs.Recalled))
    def post(self, request: Request) -> Response:
        """Rank memories by keywords and meaning. No rules are added; `/context` does that."""
        data = self.read(inputs.RecallInput)
        recalled = recall(self.viewpoint, **data)
        self.warnings += recalled.degradations
        receipts.record(self.actor, "recall", cells_of(recalled.results))
        among = [fold(name) for name in data["projects"] if fold(name) not in recalled.denied]
        results = [present_memory(loaded, data.get("as_of"), among) for loaded in recalled.results]
        return self.reply(results=results, degraded=bool(recalled.degradations), denied_projects=recalled.denied)


class Reconstruct(KeyView):
    @extend_schema(operation_id="reconstruct", request=inputs.ReconstructInput, responses=replies(outputs.Narrative))
    def post(self, request: Request) -> Response:
        """Tell what is known about a query in order of time, with what was superseded and what is in conflict."""
        data = self.read(inputs.ReconstructInput)
        story = reconstruct(self.viewpoint, **data)
        self.warnings += story.degradations
        receipts.record(self.actor, "reconstruct", story.cells)
        return self.reply(query=data["query"], **present_story(story))


class Layers(KeyView):
    @extend_schema(operation_id="get_layers", parameters=[AGENT_ID, USER_ID], responses=replies(outputs.Layers))
    def get(self, request: Request, id: UUID) -> Response:
        """Read a cell at three lengths."""
        self.read_query(SessionInput)
        cell = reads.get_cell(self.viewpoint, id)
        receipts.record(self.actor, "read", [cell])
        essence, structure = short_forms.essence(cell.content), short_forms.structure(cell.content)
        return self.reply(id=cell.id, version=cell.version, essence=essence, structure=structure, source=cell.content)


class Compare(KeyView):
    @extend_schema(operation_id="compare", request=inputs.Comparison, responses=replies(outputs.Judgement))
    def post(self, request: Request) -> Response:
        """Ask the judge whether two statements conflict, say the same, or can both stand."""
        try:
            return Response(present_judgement(compare(**self.read(inputs.Comparison))))
        except ModelUnavailable as error:
            raise JudgeUnavailable(error) from error
