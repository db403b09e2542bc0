from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from beliefs import index, reads, retraction, search
from beliefs.api.serializers import inputs, outputs
from beliefs.api.writes import BeliefView
from beliefs.explanations import explain
from beliefs.matching import NEGATION
from beliefs.models import Status
from beliefs.presenters import present_belief, present_explanation, present_hit
from beliefs.truth import STATES
from governance.api.pagination import PageQuery, page
from governance.api.schema import AGENT_ID, USER_ID, page_of, replies
from governance.errors import NotFound
from memory.context import receipts
from openmemo.rules.tags import fold


class Reading(BeliefView):
    def gave(self, beliefs: Iterable[Any]) -> None:
        receipts.record(self.actor, "beliefs", beliefs)

    def hits(self, found: list[search.Hit]) -> Response:
        self.gave(hit.weighed.belief for hit in found)
        return self.reply(results=list(map(present_hit, found)), degraded=not index.model())


class Health(APIView):
    authentication_classes = permission_classes = ()

    @extend_schema(operation_id="beliefs_health", responses=outputs.BeliefsHealth, auth=[])
    def get(self, request: Request) -> Response:
        """It needs no key."""
        return Response({"status": "ok"})


class Explain(Reading):
    @extend_schema(operation_id="explain", parameters=[inputs.Explain], responses=replies(outputs.Explanation))
    def get(self, request: Request) -> Response:
        """The evidence on a claim. If what is stored is its negation, the answer is turned round to fit the claim."""
        query, actor = self.read_query(inputs.Explain), self.viewpoint
        among = search.in_project(actor, query["project"], query.get("as_of"))
        if not (found := search.match(actor, among, query["claim"])):
            then = " that had been recorded by `as_of`" if "as_of" in query else ""
            raise NotFound(f"No belief{then} says that, or its opposite. A search finds those that are only related.")
        self.gave([found.belief])
        explanation = explain(actor, found.belief, query.get("as_of"), query["scope"])
        denial = query["claim"] if found.relation == NEGATION else ""
        return self.reply(**present_explanation(explanation, denial), match=found.relation)


class Search(Reading):
    @extend_schema(operation_id="search_beliefs", parameters=[inputs.Search], responses=replies(outputs.BeliefHits))
    def get(self, request: Request) -> Response:
        """Rank beliefs by similarity and confidence, whatever their truth state."""
        query, actor = self.read_query(inputs.Search), self.viewpoint
        among = search.in_project(actor, query.pop("project"), moment := query.pop("as_of", None))
        return self.hits(search.search(actor, among, moment=moment, **query))


class Multihop(Reading):
    @extend_schema(operation_id="query_multihop", request=inputs.Question, responses=replies(outputs.BeliefHits))
    def post(self, request: Request) -> Response:
        """Search, and then follow shared sources, premises and rivalries for two steps."""
        data, actor = self.read(inputs.Question), self.viewpoint
        among = search.in_project(actor, data.pop("project"), moment := data.pop("as_of", None))
        return self.hits(search.multihop(actor, among, moment=moment, **data))


class Listing(Reading):
    @extend_schema(operation_id="list_beliefs", parameters=[inputs.Listing], responses=replies(outputs.BeliefList))
    def get(self, request: Request) -> Response:
        """List beliefs, newest first. A filter on truth or confidence has to weigh them all."""
        query, actor = self.read_query(inputs.Listing), self.viewpoint
        among = search.in_project(actor, query["project"], moment := query.get("as_of"))
        if "belief_type" in query:
            among = among.filter(belief_type=query["belief_type"])
        if tag := query.get("tag"):
            among = among.filter(Q(labels__contains=[tag]) | Q(tags__contains=[fold(tag)]))
        wanted = slice(query["offset"], query["offset"] + query["limit"])
        states, least, most = query.get("truth_state", set(STATES)), query["min_confidence"], query["max_confidence"]
        if (states, least, most) == (set(STATES), 0, 1):
            total = among.count()
            shown = reads.weigh(actor, among.select_related("owner").order_by("-sequence")[wanted], moment)
        else:
            total, shown = 0, []
            for weighed in reads.weigh_each(actor, among, moment):
                if weighed.standing.state in states and least <= weighed.standing.confidence <= most:
                    if wanted.start <= total < wanted.stop:
                        shown.append(weighed)
                    total += 1
        self.gave(weighed.belief for weighed in shown)
        return self.reply(
            beliefs=list(map(present_belief, shown)), total=total, offset=query["offset"], limit=query["limit"]
        )


class Detail(Reading):
    @extend_schema(operation_id="get_belief", parameters=[inputs.Scoped], responses=replies(outputs.Explanation))
    def get(self, request: Request, id: UUID) -> Response:
        """A belief, with its evidence."""
        query = self.read_query(inputs.Scoped)
        self.gave([belief := reads.get_belief(self.viewpoint, id)])
        return self.reply(**present_explanation(explain(self.viewpoint, belief, query.get("as_of"), query["scope"])))

    @extend_schema(operation_id="delete_belief", parameters=[inputs.Reason], responses=replies(outputs.BeliefsChanged))
    def delete(self, request: Request, id: UUID) -> Response:
        """Delete a belief. Its history stays."""
        reason = self.read(inputs.Reason, {**request.query_params.dict(), **self.body})["reason"]
        [belief], _ = retraction.delete_belief(actor=self.actor, belief_id=id, reason=reason)
        return Response({"outcome": "deleted", "results": self.present([belief])})


class Tier(Reading):
    @extend_schema(operation_id="memory_tier", parameters=[AGENT_ID, USER_ID], responses=replies(outputs.Tier))
    def get(self, request: Request, id: UUID) -> Response:
        """Whether a belief was consolidated, and from how many."""
        self.read_query()
        belief = reads.get_belief(self.viewpoint, id)
        cited = belief.evidence.exclude(premise=None).count() if belief.is_summary else 0
        return Response({"belief_id": belief.id, "memory_tier": belief.tier, "consolidated_from_count": cited})


class Versions(Reading):
    @extend_schema(
        operation_id="list_belief_versions", parameters=[PageQuery], responses=replies(page_of(outputs.BeliefChange))
    )
    def get(self, request: Request, id: UUID) -> Response:
        """Its history, oldest first. An agent sees changes to evidence that it can read, and no reviewer's notes."""
        query, actor = self.read_query(PageQuery), self.viewpoint
        versions = reads.get_belief(actor, id).versions.select_related("actor", "payload")
        if not actor.reads_all:
            versions = versions.filter(Q(evidence=None) | Q(evidence__status__in=(Status.ACTIVE, Status.RETRACTED)))

        def present(version: Any) -> dict[str, Any]:
            reason = version.payload.reason if actor.reads_all or version.change == "retracted" else ""
            who = {"actor": version.actor.name, "reason": reason, "created_at": version.created_at}
            return {"version": version.number, "change": version.change, "evidence_id": version.evidence_id} | who

        return page(request, query, versions, ("number",), present)
