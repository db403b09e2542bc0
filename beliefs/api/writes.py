from typing import Any
from uuid import UUID

from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from beliefs import consolidation, reads, retraction, writes
from beliefs.api.serializers import inputs, outputs
from beliefs.models import Belief
from beliefs.presenters import present_answer, present_belief
from governance.absolute_urls import absolute_url
from governance.api.base import KeyView
from governance.api.schema import replies
from governance.errors import NotFound
from governance.idempotency import erased_since
from memory.cells.outcomes import Outcome

MESSAGES = {
    "merged": "This says the same as a stored belief, which got the evidence.",
    "negated": "This denies a stored belief. That one got the evidence, turned round, and `id` is its id.",
    "duplicate": "This is already stored.",
    "quarantined": Outcome("quarantined").message,
    "held": "This waits for a person to review it, and has no effect until then.",
}


class BeliefView(KeyView):
    def present(self, beliefs: list[Belief]) -> list[dict[str, Any]]:
        return list(map(present_belief, reads.weigh(self.actor, beliefs)))

    def result(self, written: writes.Written, claim: str = "") -> dict[str, Any]:
        """Present a write's outcome. A retry gets its first one, with the belief as it stands now."""
        if not (belief := Belief.objects.select_related("owner").filter(pk=written.id).first()):
            raise erased_since()
        if not (found := reads.weigh(self.actor, [belief])):
            raise NotFound("This belief was altered outside OpenMemo, and is withheld.")
        reply = present_answer(found[0], claim if written.denies else "")
        reply |= {"outcome": written.name, "evidence_ids": written.evidence_ids, "was_separated": written.was_separated}
        optional = {
            "review_id": written.review_id,
            "review_url": written.review_id and absolute_url(self.request, reverse("review", args=[written.review_id])),
            "message": MESSAGES.get(written.name),
            "warnings": self.warnings + written.warnings,
        }
        return reply | {name: value for name, value in optional.items() if value}


class Believe(BeliefView):
    @extend_schema(operation_id="believe", request=inputs.Believe, responses=replies(outputs.BeliefResult))
    def post(self, request: Request) -> Response:
        """State a claim with its evidence. It joins a belief that says the same, or attacks one that it denies."""
        given = self.read(inputs.Believe)
        draft = inputs.claim_from(given)
        return Response(self.result(writes.believe(actor=self.actor, draft=draft, **given), draft.claim))


class Revise(BeliefView):
    @extend_schema(operation_id="revise_belief", request=inputs.Revise, responses=replies(outputs.BeliefResult))
    def post(self, request: Request) -> Response:
        """Add evidence to any belief that you can read."""
        given = self.read(inputs.Revise)
        revision = inputs.revision_from(given)
        return Response(self.result(writes.revise(actor=self.actor, revision=revision, **given)))


class Retract(BeliefView):
    @extend_schema(operation_id="retract", request=inputs.Retract, responses=replies(outputs.Belief(many=True)))
    def post(self, request: Request) -> Response:
        """Retract evidence. The answer is a list: its belief, and then those derived from that."""
        given = self.read(inputs.Retract)
        changed = retraction.retract(actor=self.actor, evidence_id=given["evidence_id"], reason=given["reason"])
        return Response(self.present(changed.beliefs))


class RetractOne(BeliefView):
    @extend_schema(operation_id="retract_evidence", request=inputs.Reason, responses=replies(outputs.BeliefsChanged))
    def post(self, request: Request, id: UUID) -> Response:
        """As `/retract`, answering with an object."""
        reason = self.read(inputs.Reason)["reason"]
        done = retraction.retract(actor=self.actor, evidence_id=id, reason=reason)
        self.warnings += [] if done.changed else ["It was retracted already."]
        return self.reply(outcome="retracted", results=self.present(done.beliefs))


class Consolidate(BeliefView):
    @extend_schema(operation_id="consolidate", request=inputs.Nothing, responses=replies(outputs.Consolidation))
    def post(self, request: Request) -> Response:
        """Give each group of three or more related, uncontested beliefs of yours a summary that cites them."""
        self.read(inputs.Nothing)
        result = consolidation.consolidate(actor=self.actor)
        created = result.created
        counts = {"semantic_beliefs_created": len(created), "episodics_pruned": 0, "clusters_found": result.clusters}
        return Response(counts | {"beliefs": self.present(created)})
