"""Beliefs in an agent's context."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from django.db.models import Q

from beliefs import search
from beliefs.models import Belief, Status
from beliefs.presenters import present_hit
from beliefs.truth import BOTH, FALSE, NEITHER
from governance.access import readable
from governance.actors import Actor
from governance.sql import compiled, fetch
from memory.cells.memories_section import escape_section_tags, quoted
from memory.context.extras import Extra
from memory.rules.delivery import compatible_with_tags

MOST, RELEVANT = 5, 0.4


@lru_cache(maxsize=2000)
def _any_with(condition: Q) -> str:
    """Most agents have no beliefs, and should not pay for building a query on every turn."""
    return compiled(Belief.objects.filter(condition).values("pk")[:1])


def relevant(actor: Actor, text: str, tags: Collection[str]) -> Iterator[Extra]:
    """Yield the beliefs on `text`, except those with too little evidence, and summaries, which repeat others."""
    condition = readable(actor) & compatible_with_tags(tags) & Q(status=Status.ACTIVE, is_summary=False)
    if not fetch(_any_with(condition)):
        return
    among = Belief.objects.filter(condition)
    hits = search.search(actor, among, text[:2000], MOST * 2, alpha=1, least=RELEVANT)
    hits = [hit for hit in hits if hit.weighed.standing.state != NEITHER]
    for hit in hits[:MOST]:
        belief, standing = hit.weighed.belief, hit.weighed.standing
        if standing.state == FALSE:
            verdict = "FALSE by the evidence"
        elif hit.weighed.conflict:
            verdict = "CONTESTED by " + ("other evidence" if standing.state == BOTH else "a rival claim")
        else:
            verdict = f"true with confidence {standing.confidence:.2f}"
        head = f"(belief, from {escape_section_tags(belief.owner.name)}, {belief.updated_at:%Y-%m-%d}, {verdict})"
        yield Extra(belief.id, belief.version, f"{head}\n{quoted(belief.claim)}", present_hit(hit))
