"""Beliefs in an agent's context."""

from collections.abc import Collection, Iterator

from beliefs import reads, search
from beliefs.presenters import present_hit
from beliefs.truth import BOTH, FALSE, NEITHER
from governance.actors import Actor
from memory.cells.memories_section import escape_section_tags, quoted
from memory.context.extras import Extra
from memory.rules.delivery import compatible_with_tags

MOST, RELEVANT = 5, 0.4


def relevant(actor: Actor, text: str, tags: Collection[str]) -> Iterator[Extra]:
    """Yield the beliefs on `text`, except those with too little evidence, and summaries, which repeat others."""
    among = reads.live(actor).filter(compatible_with_tags(tags), is_summary=False)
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
