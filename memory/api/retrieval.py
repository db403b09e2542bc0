from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance import access, tags
from governance.api.base import KeyView
from governance.api.schema import replies
from governance.errors import Unavailable
from memory.api import inputs, shapes
from memory.cells import reads
from memory.context.assembly import assemble
from memory.inference.errors import ModelUnavailable
from memory.judge import compare
from memory.presenting import present_cell, present_judgement
from memory.recall.search import search


class Context(KeyView):
    @extend_schema(operation_id="context", request=inputs.ContextInput, responses=replies(shapes.Context))
    def post(self, request: Request) -> Response:
        """Every rule that applies, whatever the budget, and the memories that fit in what is left."""
        asked = self.read(inputs.ContextInput)
        context = assemble(self.viewpoint, given=asked.pop("tags"), **asked)
        return self.reply(
            rules=[present_cell(rule) for rule in context.rules],
            memories=[present_cell(cell) for cell in context.memories],
            block=context.block,
            rules_hash=context.rules_hash,
            tokens=context.tokens,
            over_budget=context.over_budget,
            tags=tags.to_mapping(context.tags),
            degraded=context.degraded,
        )


class Recall(KeyView):
    @extend_schema(operation_id="recall", request=inputs.RecallInput, responses=replies(shapes.Recalled))
    def post(self, request: Request) -> Response:
        """Rank memories by keywords and meaning. No rules are added; `/context` does that."""
        asked, actor = self.read(inputs.RecallInput), self.viewpoint
        access.require_projects(actor, asked["tags"])
        cells = reads.visible_cells(actor).live().filter(reads.in_scene(asked["scene"]), reads.with_tags(asked["tags"]))
        found = search(cells, asked["query"], asked["top_k"])
        results = [present_cell(hit.cell) | {"score": hit.score, "why": hit.why, "conflicts": []} for hit in found.hits]
        return self.reply(results=results, degraded=found.degraded)


class Compare(KeyView):
    @extend_schema(operation_id="compare", request=inputs.Comparison, responses=replies(shapes.Judgement))
    def post(self, request: Request) -> Response:
        """Ask the judge whether two statements conflict, say the same, or can both stand."""
        try:
            return Response(present_judgement(compare(**self.read(inputs.Comparison))))
        except ModelUnavailable as error:
            raise Unavailable(str(error), code="judge_unavailable") from error
