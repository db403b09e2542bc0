"""Tools for beliefs."""

from collections.abc import Mapping
from typing import Any

from openmemo.beliefs import BeliefMemory
from openmemo.errors import invalid
from openmemo.memory import Memory
from openmemo.tools.parts import USER
from openmemo.tools.reading import AS_DATA, LIMIT
from openmemo.tools.registry import plain, text, tool

OF_BELIEFS = ("id", "claim", "truth_state", "confidence", "conflict", "rivals", "via", "evidence_ids", "matched_claim")
OF_WRITES = ("outcome", "message", "review_url", "warnings")
OF_EVIDENCE = ("id", "source_ref", "content", "strength", "author", "observed_at", "retracted")
MOST_EVIDENCE = 10
VISIBILITY: dict[bool | None, str] = {True: "shared", False: "private"}


def brief(found: Mapping[str, Any], names: tuple[str, ...] = OF_BELIEFS + OF_WRITES) -> dict[str, Any]:
    if found.get("outcome") == "negated" or found.get("match") == "negation":
        names = tuple(name for name in names if name != "id")  # Evidence added by that id would count the other way.
    return {name: found[name] for name in names if found.get(name) not in (None, "", [])}


@tool(
    "source_ref",
    only_adds=True,
    claim=text("One short statement that can be true or false."),
    id=text("A stored belief to add the evidence to, instead of `claim`."),
    source_ref=text("Where the evidence comes from: a file, link, command or person. One source counts once."),
    content=text("What the source says."),
    polarity=text("By default, supports.", "supports", "attacks"),
    weight=plain("number", "From 0 to 1: how much it says about the claim."),
    reliability=plain("number", "From 0 to 1: how far the source can be trusted."),
    premise_id=text("A belief that you inferred this from. The evidence falls if that one does."),
    belief_type=text(
        "It sets how fast evidence fades: facts slowest.", "fact", "preference", "inference", "prediction"
    ),
    shared=plain("boolean", "Let the team's other agents read it, and add evidence."),
    user_id=USER,
)
def memory_believe(
    memory: Memory,
    claim: str = "",
    id: str = "",
    belief_type: str | None = None,
    shared: bool | None = None,
    **evidence: Any,
) -> dict[str, Any]:
    """Record evidence for or against a claim that is uncertain or may change. Its truth state follows from all its
    evidence: true, false, both or neither. For what is simply settled, use memory_write."""
    if bool(claim) == bool(id):
        raise invalid("claim", "Give either the claim or the id of a belief.")
    beliefs = BeliefMemory.beside(memory)
    if id:
        return brief(beliefs.revise(id, evidence))
    return brief(beliefs.believe(claim, evidence, belief_type, visibility=VISIBILITY.get(shared)))


@tool("claim", read_only=True, claim=text("The statement to check."), user_id=USER)
def memory_explain(memory: Memory, claim: str) -> dict[str, Any]:
    """Is this claim true, and why? Returns the evidence for and against it, or else the beliefs nearest to it."""
    beliefs = BeliefMemory.beside(memory)
    if not (found := beliefs.explain(claim)):
        return {"truth_state": "unknown", "related": list(map(brief, beliefs.search(claim, 5))), "note": AS_DATA}
    sides = ("supporting", "attacking", "expired")
    evidence = {side: [brief(item, OF_EVIDENCE) for item in found[side][:MOST_EVIDENCE]] for side in sides}
    return brief(found) | evidence | {"note": AS_DATA}


@tool(
    "query",
    read_only=True,
    query=text("A subject, in plain words."),
    linked=plain("boolean", "Also follow shared sources and premises."),
    limit=LIMIT,
    user_id=USER,
)
def memory_beliefs(memory: Memory, query: str, linked: bool = False, limit: int = 10) -> dict[str, Any]:
    """Search beliefs, each with its truth state. Do not rely on one that is false, neither, or in conflict."""
    beliefs = BeliefMemory.beside(memory)
    search = beliefs.multihop if linked else beliefs.search
    return {"results": list(map(brief, search(query, limit))), "note": AS_DATA}


@tool(
    "evidence_id",
    "reason",
    evidence_id=text("From memory_believe or memory_explain."),
    reason=text("Why it was wrong."),
    user_id=USER,
)
def memory_retract(memory: Memory, evidence_id: str, reason: str) -> dict[str, Any]:
    """Take back evidence that you gave. Returns its belief, and those derived from that, as they now stand."""
    changed = BeliefMemory.beside(memory).retract(evidence_id, reason)
    return {"outcome": "retracted" if changed else "spooled", "results": list(map(brief, changed))}
