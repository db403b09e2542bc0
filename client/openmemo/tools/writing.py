"""Tools that write."""

from collections.abc import Callable, Sequence
from typing import Any

from openmemo.errors import Forbidden, invalid
from openmemo.memory import Memory
from openmemo.replies import Outcome
from openmemo.tools.parts import ANCHORS, ID, SCENE, TAGS, USER, brief, outcome
from openmemo.tools.reading import AS_DATA
from openmemo.tools.registry import plain, text, texts, tool

REASON = text("Why. A person may read it.")
TYPES = ("decision", "fact", "preference", "observation", "constraint", "conversation")
PARTS = ("progress", "decisions", "references", "next_steps")
NEEDS_A_PERSON = ("locked", "forbidden")


@tool(
    "content",
    only_adds=True,
    content=text("One self-contained statement, which will make sense in a later session."),
    memory_type=text("By default, fact.", *TYPES),
    scene=SCENE,
    tags=TAGS,
    anchors=ANCHORS,
    shared=plain("boolean", "Let the team's other agents read it."),
    mandatory=plain("boolean", "Propose it as a rule for every agent that its tags cover. A person decides."),
    overrides=texts("For a rule that is an exception: the ids of the general rules. Give narrower tags, and a reason."),
    confidence=plain("number", "From 0 to 1."),
    observed_at=text("When it became true, as 2025-03-12T15:00:00Z. By default, now."),
    reason=REASON,
    user_id=USER,
)
def memory_write(memory: Memory, content: str, shared: bool = False, **fields: Any) -> dict[str, Any]:
    """Remember a decision, a preference, a lasting fact or a lesson; or propose a rule. Never store secrets, or what
    was only recalled."""
    return outcome(memory.write_memory(content, scope="shared" if shared else None, **fields).reply)


@tool(
    "id",
    id=ID,
    content=text("The whole new text."),
    tags=TAGS,
    anchors=texts("As path::Class.method. Give the same again to say that a stale entry is still true."),
    reason=REASON,
    version=plain("integer", "The version that you read, so that nobody's later change is lost."),
    user_id=USER,
)
def memory_update(memory: Memory, id: str, version: int | None = None, **changes: Any) -> dict[str, Any]:
    """Correct an entry. For a rule, or another's entry, this becomes a proposal to a person, and needs a reason."""
    if not changes.keys() - {"reason"}:
        raise invalid("content", "Give the new content, or new tags.")
    return done_or_proposed(memory, id, lambda: memory.update(id, version=version, **changes), **changes)


@tool("id", id=ID, reason=REASON, user_id=USER)
def memory_delete(memory: Memory, id: str, reason: str = "") -> dict[str, Any]:
    """Delete an entry. For a rule, or another's entry, this becomes a proposal to a person, and needs a reason."""
    return done_or_proposed(memory, id, lambda: memory.remove(id, reason=reason), delete=True, reason=reason)


@tool("id", "reason", only_adds=True, id=ID, reason=text("What is wrong, and how you know."), user_id=USER)
def memory_flag(memory: Memory, id: str, reason: str) -> dict[str, Any]:
    """Tell a person that a rule or an entry is wrong or out of date. A rule still binds you until they decide."""
    return outcome(memory.flag(id, reason))


@tool(
    "id",
    "reason",
    only_adds=True,
    id=text("The id that the denial gave."),
    reason=text("Why this very call is needed, and why nothing else will do."),
)
def memory_request_exception(memory: Memory, id: str, reason: str) -> dict[str, Any]:
    """After a rule has stopped a tool call, ask a person to allow that exact call once. Tell the user that you have
    asked. When it is allowed, make the same call again, unchanged."""
    return outcome(memory.request_exception(id, reason))


@tool(
    "outcome",
    only_adds=True,
    outcome=text("success or failure"),
    ids=texts("The entries that you relied on."),
    task=text("What you set out to do."),
    steps=texts("What you did, in order. Word a step as you did before: steps that keep working become a playbook."),
    user_id=USER,
)
def memory_feedback(memory: Memory, outcome: str, ids: Sequence[str] = (), **what: Any) -> dict[str, Any]:
    """After a task, report whether it worked. Entries that work rank higher and are kept longer."""
    reply = memory.feedback(outcome, ids, **what)
    playbook = {"playbook": brief(reply["playbook"])} if reply.get("playbook") else {}
    return {name: reply[name] for name in ("outcome", "message", "warnings") if name in reply} | playbook


@tool(
    only_adds=True,
    progress=texts("What is done, and how far the rest has come."),
    decisions=texts("What was decided, and why."),
    references=texts("Files, links and ids that the reader needs."),
    next_steps=texts("What to do next, in order."),
    destination=text("The agent that takes over. By default, your own next run."),
    run=text("A name for the task, to find its handoff by."),
    user_id=USER,
)
def memory_handoff(memory: Memory, **given: Any) -> dict[str, Any]:
    """Leave unfinished work for another agent or your next run: give progress, decisions, references and next_steps.
    With none of those, fetch the handoffs left for you, newest first. Delete your own once it is done."""
    if given.keys() - {"run"}:
        return outcome(memory.handoff(**{name: given.pop(name, ()) for name in PARTS}, **given))
    found: list[Any] = memory.handoffs(**given)[:10]
    shown = ("id", "origin", "run", "created_at", *PARTS)
    return {"handoffs": [{name: handoff[name] for name in shown} for handoff in found], "note": AS_DATA}


def done_or_proposed(memory: Memory, cell_id: str, do: Callable[[], Outcome], **proposal: Any) -> dict[str, Any]:
    if not is_rule(memory, cell_id):
        try:
            return outcome(do())
        except Forbidden as error:
            if error.code not in NEEDS_A_PERSON:
                raise
    return outcome(memory.propose(cell_id, **proposal))


def is_rule(memory: Memory, cell_id: str) -> bool:
    """From the copy, so that a change to a rule is spooled as a proposal, and not as an edit that will be refused."""
    book = memory.rule_cache().load() if memory.offline else None
    return bool(book and any(rule.id == cell_id for rule in book.rules))
