"""The SDK's writes. Each is on the disk before it is sent, and has the outcome `spooled` if it has to wait."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from openmemo.connection import Connection
from openmemo.errors import NotFound, invalid
from openmemo.replies import CellId, Fields, Outcome, Tags
from openmemo.sending import cell_path
from openmemo.tagging import tag_map
from openmemo.transport import given

if TYPE_CHECKING:
    from typing_extensions import Unpack

LONGEST_TURN = 100_000
VISIBILITY_OF_SCOPE = {"private": "private", "conversation": "private", "shared": "shared", "team": "shared"}


class Writing(Connection):
    def write(self, content: str, *, agent_id: str | None = None, **fields: Unpack[Fields]) -> Outcome:
        """Store a cell. An agent's rule (`mandatory=True`) is held until a person approves it."""
        body = given(fields) | {
            "user_id": fields.get("user_id"),
            "content": content,
            "tags": self.in_project(fields.get("tags")),
        }
        return self.send("POST", "cells", agent_id, body)

    def add(
        self,
        content: str,
        agent_id: str | None = None,
        scene: str | None = None,
        cell_type: str | None = None,
        *,
        scope: str | None = None,
        **fields: Any,
    ) -> CellId:
        """As `write`, returning the id: "" for small talk, and for a spooled write a handle that works as one."""
        if scope and scope not in VISIBILITY_OF_SCOPE:
            raise invalid("scope", f"Must be one of: {', '.join(VISIBILITY_OF_SCOPE)}.")
        named = given({"scene": scene, "cell_type": cell_type, "visibility": VISIBILITY_OF_SCOPE.get(scope or "")})
        return CellId.of(self.write(content, agent_id=agent_id, **named | fields))

    def write_memory(
        self, content: str, scene: str | None = None, memory_type: str | None = None, **fields: Any
    ) -> CellId:
        """As `add`, with `memory_type` for its `cell_type`."""
        return self.add(content, **given({"scene": scene, "cell_type": memory_type}) | fields)

    def save_turn(
        self, said: str, answered: str = "", *, scene: str | None = None, user_id: str | None = None
    ) -> list[CellId]:
        """Keep both sides of a conversation's turn. Small talk is dropped, and a very long message is cut."""
        sides = (("user", said), ("assistant", answered))
        session = {} if self.session_id else {"session_id": scene or "default"}
        return [
            self.using(user_id=user_id).add(
                text[:LONGEST_TURN], scene=scene, cell_type="conversation", metadata={"role": role} | session
            )
            for role, text in sides
            if text.strip()
        ]

    def update(
        self,
        cell_id: str,
        content: str | None = None,
        *,
        version: int | None = None,
        agent_id: str | None = None,
        **changes: Unpack[Fields],
    ) -> Outcome:
        """Change the given fields. With the `version` that you read, a change by anyone since raises Conflict."""
        which = {"any_version": True} if version is None else {"version": version}
        return self.send("PATCH", cell_path(cell_id), agent_id, changed(content, changes) | which)

    def propose(
        self,
        cell_id: str,
        content: str | None = None,
        *,
        delete: bool = False,
        agent_id: str | None = None,
        **changes: Unpack[Fields],
    ) -> Outcome:
        """Ask a person to change or delete an entry, such as a rule. It needs a `reason`."""
        path = cell_path(cell_id, "proposals")
        return self.send("POST", path, agent_id, changed(content, changes) | {"delete": delete})

    def flag(self, cell_id: str, reason: str, *, agent_id: str | None = None) -> Outcome:
        """Tell a person that an entry is wrong."""
        return self.send("POST", cell_path(cell_id, "flags"), agent_id, {"reason": reason})

    def remove(
        self,
        cell_id: str,
        *,
        reason: str = "",
        version: int | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> Outcome:
        """Delete a cell, keeping its history. Raises NotFound, or Conflict if it has changed since `version`."""
        return self.using(user_id=user_id).send(
            "DELETE", cell_path(cell_id), agent_id, given({"reason": reason, "version": version})
        )

    def delete(
        self, cell_id: str, agent_id: str | None = None, *, reason: str = "", user_id: str | None = None
    ) -> bool:
        """As `remove`, returning False if there is no such cell for this agent."""
        try:
            return bool(self.using(user_id=user_id).remove(cell_id, reason=reason, agent_id=agent_id))
        except NotFound:
            return False

    def put(self, key: str, content: str, *, agent_id: str | None = None, **fields: Unpack[Fields]) -> Outcome:
        """Write or edit this agent's one cell with that key, whatever its project."""
        body = {**fields, "key": key, "content": content, "tags": self.in_project(fields.get("tags"))}
        return self.send("POST", "cells/keyed", agent_id, body)

    def discard(self, key: str, *, agent_id: str | None = None) -> Outcome:
        """Delete what was `put` with that key, if anything."""
        return self.send("POST", "cells/keyed", agent_id, {"key": key, "delete": True})

    def handoff(
        self,
        *,
        progress: str | Sequence[str],
        decisions: str | Sequence[str],
        references: str | Sequence[str],
        next_steps: str | Sequence[str],
        destination: str | None = None,
        run: str | None = None,
        tags: Tags = (),
        agent_id: str | None = None,
    ) -> Outcome:
        """Leave work for the agent `destination`, or for this agent's next run."""
        parts = {"progress": progress, "decisions": decisions, "references": references, "next_steps": next_steps}
        route = given({"destination": destination, "run": run})
        return self.send("POST", "handoffs", agent_id, parts | route | {"tags": self.in_project(tags)})

    def feedback(
        self,
        outcome: str,
        cell_ids: Sequence[str] = (),
        *,
        task: str = "",
        steps: Sequence[str] = (),
        tags: Tags = (),
        agent_id: str | None = None,
    ) -> dict[str, Any]:
        """Report `success` or `failure`, for the cells that were used. Steps that keep working become a playbook."""
        ids = [cell_ids] if isinstance(cell_ids, str) else list(cell_ids)
        body = {"outcome": outcome, "cell_ids": ids, "task": task, "steps": steps, "tags": self.in_project(tags)}
        return self.send("POST", "feedback", agent_id, body)

    def wake(self, cell_id: str, agent_id: str | None = None) -> dict[str, Any]:
        """Bring back a cell that has gone dormant."""
        return self.ask(cell_path(cell_id, "wake"), agent_id)

    def maintain(self, operation: str = "cleanup", agent_id: str | None = None) -> dict[str, Any]:
        """Have the server run a maintenance operation now, and return its report."""
        return self.ask("/api/maintain", agent_id, operation=operation)

    def drain(self) -> dict[str, int]:
        """Send this key's spooled writes now, and count their outcomes."""
        return dict(Counter(replay.outcome for replay in self.sender.drain())) if self.offline else {}


def changed(content: str | None, changes: Fields) -> dict[str, Any]:
    body: dict[str, Any] = {**changes, **({} if content is None else {"content": content})}
    return body | ({"tags": tag_map(body["tags"])} if body.get("tags") is not None else {})
