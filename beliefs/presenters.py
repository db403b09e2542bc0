"""Beliefs as JSON."""

from typing import Any

from beliefs.explanations import Explanation, Item
from beliefs.reads import Weighed
from beliefs.search import Hit
from beliefs.truth import PLACES, Standing
from governance import tags


def present_standing(standing: Standing) -> dict[str, Any]:
    sides = {name: round(value, PLACES) for name, value in standing._asdict().items()}
    return {"truth_state": standing.state, "confidence": standing.confidence, **sides}


def present_belief(weighed: Weighed) -> dict[str, Any]:
    """Present a belief. One shape serves every route, so it has each of the names that MnemeBrain's use."""
    belief = weighed.belief
    plain = ("id", "claim", "belief_type", "status", "visibility", "labels", "source_agent", "version", "created_at")
    return {
        **{name: getattr(belief, name) for name in plain},
        **present_standing(weighed.standing),
        "belief_id": belief.id,
        "user_id": belief.end_user and belief.end_user.user_id,
        "conflict": weighed.conflict,
        "rivals": weighed.rivals,
        "evidence_count": weighed.evidence_count,
        "tags": tags.to_mapping(belief.tags),
        "tag_count": len(belief.labels) + len(belief.tags),
        "memory_tier": belief.tier,
        "owner": belief.owner.name,
        "last_revised": belief.updated_at,
    }


def present_answer(weighed: Weighed, denial: str = "") -> dict[str, Any]:
    """With a `denial` of the belief's claim, the truth is that of the denial, which is what was asked."""
    turned = {"claim": denial, **present_standing(weighed.standing.negated)} if denial else {}
    return present_belief(weighed) | turned | {"matched_claim": weighed.belief.claim}


def present_hit(hit: Hit) -> dict[str, Any]:
    scores = {"similarity": round(hit.similarity, PLACES), "rank_score": round(hit.score, PLACES)}
    return present_belief(hit.weighed) | scores | {"hops": hit.hops, "via": hit.via or None}


def _present_item(item: Item, *, negated: bool = False) -> dict[str, Any]:
    evidence, retraction = item.evidence, item.retraction
    plain = ("id", "source_ref", "weight", "reliability", "observed_at", "expires_at", "cell_id", "premise_id")
    return {
        **{name: getattr(evidence, name) for name in plain},
        "content": evidence.payload.content,
        "polarity": "supports" if evidence.supports != negated else "attacks",
        "scope": evidence.scope or None,
        "author": evidence.actor.name,
        "strength": round(item.strength, PLACES),
        "counts": item.counts,
        "retracted": retraction
        and {"by": retraction.actor.name, "at": retraction.created_at, "reason": retraction.payload.reason},
    }


def present_explanation(explanation: Explanation, denial: str = "") -> dict[str, Any]:
    """With a `denial` of the belief's claim, everything is turned round so that it answers for that."""
    counted = explanation.supporting + explanation.attacking
    sides = [explanation.supporting, explanation.attacking][:: -1 if denial else 1]
    lists = dict(zip(("supporting", "attacking", "expired"), (*sides, explanation.ended), strict=True))
    return {
        **present_answer(explanation.weighed, denial),
        **{name: [_present_item(item, negated=bool(denial)) for item in items] for name, items in lists.items()},
        "cites": [item.evidence.premise_id for item in counted if item.evidence.premise_id],
    }
