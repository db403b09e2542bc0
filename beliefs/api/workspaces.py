from datetime import datetime
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from beliefs import frames, reads, sandboxes, workspaces
from beliefs.api.reads import Reading
from beliefs.api.serializers import inputs, outputs
from beliefs.frames import FRAME
from beliefs.models import Workspace
from beliefs.presenters import present_answer, present_belief, present_standing
from beliefs.sandboxes import SANDBOX, Difference
from governance.api.fields import SessionInput
from governance.api.schema import AGENT_ID, USER_ID, replies

NO_CONTENT = replies(None, 204)


class FrameView(Reading):
    def loaded(self, frame: Workspace) -> list[dict[str, Any]]:
        found = frames.beliefs_in(self.actor, frame)
        self.gave(weighed.belief for weighed in found)
        return list(map(present_belief, found))


class OpenFrame(FrameView):
    @extend_schema(operation_id="open_frame", request=inputs.OpenFrame, responses=replies(outputs.OpenedFrame))
    def post(self, request: Request) -> Response:
        """Open working memory for one task, with the beliefs that bear on it."""
        given = self.read(inputs.OpenFrame)
        beliefs = self.loaded(frame := frames.open_frame(self.actor, **given))
        counts = {"beliefs_loaded": len(beliefs), "conflicts": sum(belief["conflict"] for belief in beliefs)}
        return Response({"frame_id": frame.id, "expires_at": frame.expires_at, "snapshots": beliefs} | counts)


class AddToFrame(FrameView):
    @extend_schema(operation_id="add_to_frame", request=inputs.Claim, responses=replies(outputs.Answer))
    def post(self, request: Request, id: UUID) -> Response:
        """Load the stored belief that says this, or its opposite."""
        claim = self.read(inputs.Claim)["claim"]
        added, denied = frames.add(self.actor, id, claim)
        self.gave([added.belief])
        return Response(present_answer(added, claim if denied else ""))


class Scratchpad(FrameView):
    @extend_schema(operation_id="write_scratchpad", request=inputs.Note, responses=NO_CONTENT)
    def post(self, request: Request, id: UUID) -> Response:
        """Keep a note for as long as the frame lasts."""
        given = self.read(inputs.Note)
        frames.note(self.actor, id, **given)
        return Response(status=204)


class FrameContext(FrameView):
    @extend_schema(
        operation_id="frame_context", parameters=[AGENT_ID, USER_ID], responses=replies(outputs.FrameContext)
    )
    def get(self, request: Request, id: UUID) -> Response:
        """The frame's beliefs as they stand now, and its notes."""
        self.read_query(SessionInput)
        frame = workspaces.get_workspace(self.actor, FRAME, id)
        beliefs, state = self.loaded(frame), frame.state
        return Response(
            {
                "active_query": state["query"],
                "active_goal": state["goal"],
                "beliefs": beliefs,
                "conflicts": [belief for belief in beliefs if belief["conflict"]],
                "scratchpad": state["scratchpad"],
                "step_count": state["steps"],
            }
        )


class CommitFrame(FrameView):
    @extend_schema(operation_id="commit_frame", request=inputs.Commit, responses=replies(outputs.Committed))
    def post(self, request: Request, id: UUID) -> Response:
        """Save all of these or none, and close the frame."""
        given = self.read(inputs.Commit)
        claims = list(map(inputs.claim_from, given["new_beliefs"]))
        revisions = list(map(inputs.revision_from, given["revisions"]))
        written = frames.commit(actor=self.actor, frame_id=id, claims=claims, revisions=revisions)
        names = [result.name for result in written]
        texts = [draft.claim for draft in claims] + [""] * len(revisions)
        counts = {
            "beliefs_created": names.count("created"),
            "beliefs_revised": sum(map(names.count, ("merged", "negated", "revised"))),
        }
        return Response({"frame_id": id, "results": list(map(self.result, written, texts))} | counts)


class CloseFrame(FrameView):
    @extend_schema(operation_id="close_frame", parameters=[AGENT_ID, USER_ID], responses=NO_CONTENT)
    def delete(self, request: Request, id: UUID) -> Response:
        """Close it, and save nothing."""
        self.read_query(SessionInput)
        workspaces.close(self.actor, FRAME, id)
        return Response(status=204)


def _present_difference(difference: Difference) -> dict[str, Any]:
    named = {"belief_id": difference.belief.id, "claim": difference.belief.claim}
    return named | present_standing(difference.supposed) | {"actual": present_standing(difference.actual)}


class SandboxView(Reading):
    def described(self, sandbox_id: UUID, moment: datetime | None = None) -> Response:
        sandbox = workspaces.get_workspace(self.actor, SANDBOX, sandbox_id)
        changes = list(map(_present_difference, sandboxes.differences(self.actor, sandbox, moment)))
        about = {"sandbox_id": sandbox.id, "scenario_label": sandbox.state["label"], "expires_at": sandbox.expires_at}
        return Response(about | {"changes": changes})


class Fork(SandboxView):
    @extend_schema(operation_id="fork_sandbox", request=inputs.Fork, responses=replies(outputs.Sandbox))
    def post(self, request: Request) -> Response:
        """Open a place to ask "what if". Nothing in it touches a real belief."""
        given = self.read(inputs.Fork)
        return self.described(sandboxes.fork(self.actor, **given).id)


class Assume(SandboxView):
    @extend_schema(operation_id="assume", request=inputs.Assumption, responses=replies(outputs.Sandbox))
    def post(self, request: Request, id: UUID) -> Response:
        """Suppose that a belief has this truth state, and see what follows."""
        given = self.read(inputs.Assumption)
        sandboxes.assume(self.actor, id, given["belief_id"], given["truth_state"])
        return self.described(id, given.get("as_of"))


class LeaveOut(SandboxView):
    @extend_schema(operation_id="suppose_retracted", request=inputs.Omission, responses=replies(outputs.Sandbox))
    def post(self, request: Request, id: UUID) -> Response:
        """Suppose that this evidence had never been given."""
        given = self.read(inputs.Omission)
        sandboxes.leave_out(self.actor, id, given["evidence_id"])
        return self.described(id, given.get("as_of"))


class Sandbox(SandboxView):
    @extend_schema(operation_id="get_sandbox", parameters=[inputs.Moment], responses=replies(outputs.Sandbox))
    def get(self, request: Request, id: UUID) -> Response:
        """Everything that differs from the real beliefs."""
        return self.described(id, self.read_query(inputs.Moment).get("as_of"))

    @extend_schema(operation_id="discard_sandbox", parameters=[AGENT_ID, USER_ID], responses=NO_CONTENT)
    def delete(self, request: Request, id: UUID) -> Response:
        """Discard it."""
        self.read_query(SessionInput)
        workspaces.close(self.actor, SANDBOX, id)
        return Response(status=204)


class Resolve(SandboxView):
    @extend_schema(operation_id="resolve_in_sandbox", parameters=[inputs.Moment], responses=replies(outputs.Supposed))
    def get(self, request: Request, id: UUID, belief_id: UUID) -> Response:
        """One belief as it would stand, beside how it really does."""
        moment = self.read_query(inputs.Moment).get("as_of")
        sandbox, belief = workspaces.get_workspace(self.actor, SANDBOX, id), reads.get_belief(self.actor, belief_id)
        return Response(_present_difference(sandboxes.resolve(sandbox, [belief], moment)[0]))
