"""Three or more related, uncontested beliefs become one that cites them. They stay as they are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from beliefs import index, reads, store
from beliefs.drafts import MAX_CLAIM, EvidenceDraft
from beliefs.models import Belief, ClaimIndex, Evidence, Status
from beliefs.truth import TRUE
from governance import access, audit
from governance.actors import Actor
from governance.models import Payload
from governance.text import canonical_json
from memory.inference.errors import JudgeUnavailable
from memory.inference.runtime import Matrix

FEWEST, MOST, NEWEST = 3, 8, 2000
RELATED = 0.45  # The least cosine between any two.


@dataclass(frozen=True)
class Consolidated:
    created: list[Belief]
    clusters: int


def clusters(vectors: Matrix) -> list[list[int]]:
    """Group the vectors' indexes. Each member is near every other, so no chain drifts from one subject to the next."""
    cosines, free, found = vectors @ vectors.T, np.ones(len(vectors), bool), []
    for seed in np.argsort(-(cosines >= RELATED).sum(axis=1), kind="stable"):
        members: list[int] = []
        near = np.flatnonzero(free & (cosines[seed] >= RELATED)) if free[seed] else np.array([], int)
        for other in near[np.argsort(-cosines[seed, near], kind="stable")]:
            if len(members) < MOST and (cosines[other, members] >= RELATED).all():
                members.append(int(other))
        if len(members) >= FEWEST:
            free[members] = False
            found.append(sorted(members))
    return found


def consolidate(*, actor: Actor) -> Consolidated:
    """Summarise clusters of the actor's own newest beliefs that have the same readers. Raises JudgeUnavailable."""
    with audit.refusals(actor, "belief.consolidate"):
        actor.require_writer()
        if not index.model():
            raise JudgeUnavailable
    groups = defaultdict(list)
    comparable = ClaimIndex.objects.filter(judged=True).exclude(index.of_another_model())
    for weighed in reads.weigh(actor, _uncited(actor).filter(index__in=comparable).order_by("-sequence")[:NEWEST]):
        if weighed.standing.state == TRUE and not weighed.conflict:
            groups[weighed.belief.visibility, tuple(weighed.belief.tags)].append(weighed.belief)
    found = []
    for beliefs in (group[::-1] for group in groups.values() if len(group) >= FEWEST):
        rows = ClaimIndex.objects.in_bulk([belief.id for belief in beliefs])
        vectors = np.array([rows[belief.id].embedding for belief in beliefs], np.float32)
        found += [[beliefs[place] for place in cluster] for cluster in clusters(vectors)]
    return Consolidated([summary for cited in found if (summary := _summarise(actor, cited))], len(found))


def _uncited(actor: Actor) -> QuerySet[Belief]:
    cited = Evidence.objects.filter(
        belief__owner=actor.principal, belief__is_summary=True, belief__status=Status.ACTIVE, premise__isnull=False
    )
    own = reads.live(actor).filter(access.same_end_user(actor), owner=actor.principal, is_summary=False)
    return own.exclude(pk__in=cited.values("premise"))


def _summarise(actor: Actor, cited: Sequence[Belief]) -> Belief | None:
    """Its claim is theirs, joined: without a language model, any other wording might say more than they do."""
    claim = "; ".join(belief.claim.rstrip(". ") for belief in cited)
    vector, first, ids = index.vector_of(claim), cited[0], [belief.id for belief in cited]
    with transaction.atomic():
        store.lock_beliefs(first)
        if len(claim) > MAX_CLAIM or _uncited(actor).filter(pk__in=ids).count() < len(cited):
            return None
        shared = first.columns() | {"is_summary": True, "belief_type": mode(belief.belief_type for belief in cited)}
        summary = Belief(**shared, claim=claim, digest=reads.digest_of_claim(claim))
        store.create(actor, summary)
        index.row_for(summary, vector, judged=True).save(force_insert=True)
        for premise in cited:
            draft = EvidenceDraft(f"belief:{premise.id}", premise.claim, premise_id=premise.id)
            citation = Evidence(
                **actor.attribution,
                belief=summary,
                premise=premise,
                payload=Payload(content=premise.claim, metadata_json=canonical_json({"source_ref": draft.source_ref})),
                source=draft.source,
                fingerprint=draft.fingerprint(actor),
                supports=True,
                weight=1.0,
                reliability=1.0,
                observed_at=summary.created_at,
                status=Status.ACTIVE.value,
            )
            store.add(actor, citation)
    return summary
