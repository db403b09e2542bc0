"""Working memory: the beliefs and notes for one task, whose conclusions are saved together or not at all."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

from beliefs import reads, search, workspaces, writes
from beliefs.drafts import ClaimDraft, Revision
from beliefs.matching import NEGATION
from beliefs.models import Workspace
from beliefs.reads import Weighed
from governance.actors import Actor
from governance.errors import NotFound

FRAME = Workspace.Kind.FRAME


def open_frame(
    actor: Actor,
    *,
    query_id: str,
    goal_id: str | None,
    top_k: int,
    ttl_seconds: int,
    query: str = "",
    preload_claims: Sequence[str] = (),
    project: str = "",
) -> Workspace:
    among = search.in_project(actor, project)
    ids = [found.belief.id for claim in preload_claims if (found := search.match(actor, among, claim))]
    if text := (query or query_id).strip():
        ids += [hit.weighed.belief.id for hit in search.search(actor, among, text, top_k)]
    state: dict[str, Any] = {
        "query": query_id or query,
        "goal": goal_id,
        "project": project,
        "scratchpad": {},
        "steps": 0,
    }
    return workspaces.open_workspace(actor, FRAME, ttl_seconds, beliefs=list(dict.fromkeys(map(str, ids))), **state)


def beliefs_in(actor: Actor, frame: Workspace) -> list[Weighed]:
    """Return the frame's beliefs as they stand now, leaving out those that can no longer be read."""
    ids = list(map(UUID, frame.state["beliefs"]))
    beliefs = reads.live(actor).select_related("owner").in_bulk(ids)
    return reads.weigh(actor, (beliefs[pk] for pk in ids if pk in beliefs))


def add(actor: Actor, frame_id: UUID, claim: str) -> tuple[Weighed, bool]:
    """Load the belief that matches `claim`. Returns it, and whether `claim` denies it. Raises NotFound."""
    project = workspaces.get_workspace(actor, FRAME, frame_id).state["project"]
    if not (found := search.match(actor, search.in_project(actor, project), claim)):
        raise NotFound("No belief says that, or its opposite.")
    with workspaces.changing(actor, FRAME, frame_id) as state:
        state["beliefs"] = list(dict.fromkeys([*state["beliefs"], str(found.belief.id)]))
        state["steps"] += 1
    return reads.weigh(actor, [found.belief])[0], found.relation == NEGATION


def note(actor: Actor, frame_id: UUID, key: str, value: Any) -> None:
    with workspaces.changing(actor, FRAME, frame_id) as state:
        state["scratchpad"][key] = value
        state["steps"] += 1


def commit(
    *, actor: Actor, frame_id: UUID, claims: Sequence[ClaimDraft], revisions: Sequence[Revision]
) -> list[writes.Written]:
    """Write the claims and revisions, and close the frame. The same commit again gets the same answer."""
    frame = workspaces.own(actor).filter(pk=frame_id, kind=FRAME).first()
    project = frame.state["project"] if frame else ""
    close = partial(workspaces.close, actor, FRAME, frame_id)
    return writes.write_all(
        actor=actor,
        claims=claims,
        revisions=revisions,
        idempotency_key=f"frame {frame_id}",
        project=project,
        also=close,
    )
