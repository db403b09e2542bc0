"""What if? A sandbox holds only assumptions, and reads real beliefs through them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from beliefs import reads, workspaces
from beliefs.ledger import Ledger
from beliefs.models import Belief, Evidence, Workspace
from beliefs.truth import Standing
from governance.actors import Actor

SANDBOX = Workspace.Kind.SANDBOX


class Difference(NamedTuple):
    belief: Belief
    actual: Standing
    supposed: Standing


def fork(actor: Actor, *, scenario_label: str, ttl_seconds: int) -> Workspace:
    return workspaces.open_workspace(actor, SANDBOX, ttl_seconds, label=scenario_label, assumed={}, without=[])


def assume(actor: Actor, sandbox_id: UUID, belief_id: UUID, truth_state: str) -> None:
    belief = reads.get_belief(actor, belief_id, "belief_id")
    with workspaces.changing(actor, SANDBOX, sandbox_id) as state:
        state["assumed"][str(belief.id)] = truth_state


def leave_out(actor: Actor, sandbox_id: UUID, evidence_id: UUID) -> None:
    item = reads.get_evidence(actor, evidence_id)
    with workspaces.changing(actor, SANDBOX, sandbox_id) as state:
        state["without"] = sorted({*state["without"], str(item.id)})


def resolve(sandbox: Workspace, beliefs: Sequence[Belief], moment: datetime | None = None) -> list[Difference]:
    actual = Ledger(ids := [belief.id for belief in beliefs], moment)
    assumed = {UUID(pk): state for pk, state in sandbox.state["assumed"].items()}
    supposed = Ledger(ids, actual.moment, assumed=assumed, without=set(map(UUID, sandbox.state["without"])))
    return [Difference(belief, actual.standing(belief.id), supposed.standing(belief.id)) for belief in beliefs]


def differences(actor: Actor, sandbox: Workspace, moment: datetime | None = None) -> list[Difference]:
    """The beliefs that it touches, and those derived from them that come out otherwise."""
    ids = [
        *sandbox.state["assumed"],
        *Evidence.objects.filter(pk__in=sandbox.state["without"]).values_list("belief", flat=True),
    ]
    touched = list(reads.live(actor).filter(pk__in=ids).order_by("sequence"))
    derived = reads.derived_from(actor, [belief.id for belief in touched])
    results = resolve(sandbox, touched + [belief for belief in derived if belief not in touched], moment)
    return [result for result in results if result.belief in touched or result.actual != result.supposed]
