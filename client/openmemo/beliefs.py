"""The SDK for beliefs: claims with evidence."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from openmemo.connection import Connection
from openmemo.errors import NotFound
from openmemo.replies import Tags
from openmemo.transport import Request, given


@dataclass(frozen=True)
class EvidenceInput:
    source_ref: str
    content: str = ""
    polarity: str = "supports"  # Or "attacks".
    weight: float = 0.7
    reliability: float = 0.8
    scope: str | None = None
    observed_at: datetime | str | None = None
    expires_at: datetime | str | None = None
    cell_id: str | None = None
    premise_id: str | None = None  # A belief that this is derived from, and stands or falls with.


Evidence = EvidenceInput | Mapping[str, Any]


class Record(dict[str, Any]):
    """A reply, whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"This has no {name}. {self.get('message', '')}".strip())
        return self[name]


class DeniedId(str):
    """A stored belief's id, on a reply about its negation. `revise` and `what_if` take it to mean the negation."""


OPPOSITE = {"supports": "attacks", "attacks": "supports", "true": "false", "false": "true"}


class Belief(Record):
    """A write that is `spooled` has only its `id`, `outcome` and `message`."""

    id: str
    claim: str
    truth_state: str
    confidence: float
    conflict: bool

    def __init__(self, reply: Mapping[str, Any]) -> None:
        super().__init__(reply)
        if self.get("matched_claim", self.get("claim")) != self.get("claim"):
            self["id"] = self["belief_id"] = DeniedId(self["id"])


class Explanation(Belief):
    matched_claim: str
    supporting: list[Record]
    attacking: list[Record]
    expired: list[Record]

    @classmethod
    def of(cls, reply: dict[str, Any]) -> Explanation:
        return cls(reply | {name: list(map(Record, reply[name])) for name in ("supporting", "attacking", "expired")})

    @property
    def supporting_count(self) -> int:
        return len(self.supporting)

    @property
    def attacking_count(self) -> int:
        return len(self.attacking)


class BeliefMemory(Connection):
    """It takes the same arguments as `Memory`. Writes are spooled in an outage, and reads raise."""

    @classmethod
    def beside(cls, connection: Connection) -> BeliefMemory:
        """Return a BeliefMemory on a connection that is already open, such as a `Memory`."""
        memory = cls.__new__(cls)
        vars(memory).update(vars(connection))
        return memory

    def believe(
        self,
        claim: str,
        evidence: Evidence | Iterable[Evidence] = (),
        belief_type: str | None = None,
        tags: Tags = (),
        source_agent: str = "",
        *,
        visibility: str | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
    ) -> Belief:
        """Add evidence, and return its belief. Its truth is that of `claim`, and its `id` that of `matched_claim`."""
        labels = [] if isinstance(tags, Mapping) else [tags] if isinstance(tags, str) else builtins.list(tags)
        if isinstance(tags, Mapping) or not labels:
            tagged: Any = self.in_project(tags)
        else:
            named = not self.project or any(str(label).startswith("project:") for label in labels)
            tagged = labels if named else [*labels, f"project:{self.project}"]
        options = given({"belief_type": belief_type, "visibility": visibility, "source_agent": source_agent})
        body = {"claim": claim, "evidence": listed(evidence), "tags": tagged} | options
        return Belief(self.using(user_id=user_id).send("POST", "beliefs/believe", agent_id, body))

    def revise(
        self, belief_id: str, new_evidence: Evidence | Iterable[Evidence], *, agent_id: str | None = None
    ) -> Belief:
        """Add evidence to a belief by its id. The reply is about the claim as it is stored."""
        items = [turned(item) if isinstance(belief_id, DeniedId) else item for item in listed(new_evidence)]
        return Belief(self.send("POST", "beliefs/revise", agent_id, {"belief_id": str(belief_id), "evidence": items}))

    def retract(self, evidence_id: str, reason: str = "", *, agent_id: str | None = None) -> builtins.list[Belief]:
        """Take back evidence. Returns its belief, then those derived from that; or nothing, if it was spooled."""
        path = f"beliefs/evidence/{part(evidence_id)}/retract"
        return [Belief(row) for row in self.send("POST", path, agent_id, {"reason": reason}).get("results", [])]

    def explain(
        self, claim: str, *, as_of: datetime | str | None = None, scope: str | None = None, agent_id: str | None = None
    ) -> Explanation | None:
        """Return a claim's belief with its evidence, or None if no belief says that or its opposite."""
        try:
            reply = self.fetch("beliefs/explain", agent_id, claim=claim, as_of=as_of, scope=scope, project=self.project)
        except NotFound:
            return None
        return Explanation.of(reply)

    def get(self, belief_id: str, *, as_of: datetime | str | None = None, agent_id: str | None = None) -> Explanation:
        """Return a belief with its evidence. Raises NotFound."""
        return Explanation.of(self.fetch(f"beliefs/beliefs/{part(belief_id)}", agent_id, as_of=as_of))

    def search(
        self,
        query: str,
        limit: int = 10,
        alpha: float = 0.7,
        conflict_policy: str = "surface",
        *,
        as_of: datetime | str | None = None,
        agent_id: str | None = None,
    ) -> builtins.list[Belief]:
        """Return the beliefs that match a query, best first."""
        options = {"limit": limit, "alpha": alpha, "conflict_policy": conflict_policy, "as_of": as_of}
        found = self.fetch("beliefs/search", agent_id, query=query, project=self.project, **options)
        return [Belief(row) for row in found["results"]]

    def multihop(self, query: str, limit: int = 10, *, agent_id: str | None = None) -> builtins.list[Belief]:
        """As `search`, and then along shared sources, premises and rivalries."""
        found = self.ask("beliefs/query_multihop", agent_id, query=query, limit=limit, project=self.project)
        return [Belief(row) for row in found["results"]]

    def list(
        self,
        truth_state: str | None = None,
        *,
        limit: int = 50,
        offset: int = 0,
        agent_id: str | None = None,
        **filters: Any,
    ) -> builtins.list[Belief]:
        """Return the beliefs that pass the filters, newest first."""
        filters = {"project": self.project, "truth_state": truth_state, "limit": limit, "offset": offset} | filters
        return [Belief(row) for row in self.fetch("beliefs/beliefs", agent_id, **filters)["beliefs"]]

    def what_if(
        self, belief_id: str, truth_state: str = "false", *, agent_id: str | None = None
    ) -> builtins.list[Record]:
        """Return that belief and whatever would change with it, each beside its `actual` standing. Changes nothing."""
        if isinstance(belief_id, DeniedId):
            truth_state = OPPOSITE.get(truth_state, truth_state)
        path = f"beliefs/sandbox/{self.ask('beliefs/sandbox/fork', agent_id)['sandbox_id']}"
        try:
            supposed = self.ask(f"{path}/assume", agent_id, belief_id=belief_id, truth_state=truth_state)
        finally:
            self.transport.call(Request("DELETE", path, query=self.identity(agent_id)))
        return [Record(change) for change in supposed["changes"]]

    def consolidate(self, *, agent_id: str | None = None) -> builtins.list[Belief]:
        """Summarise related beliefs, and return the new summaries."""
        return [Belief(row) for row in self.ask("beliefs/consolidate", agent_id)["beliefs"]]


def listed(evidence: Any) -> list[Any]:
    items = evidence if isinstance(evidence, Iterable) and not isinstance(evidence, Mapping | str) else [evidence]
    return [given(asdict(item)) if isinstance(item, EvidenceInput) else item for item in items]


def turned(evidence: Mapping[str, Any]) -> dict[str, Any]:
    polarity = evidence.get("polarity", "supports")
    return {**evidence, "polarity": OPPOSITE.get(polarity, polarity)}


def part(name: str) -> str:
    return quote(str(name).strip(), safe=":", errors="replace") or "-"
