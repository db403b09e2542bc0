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
        """On a connection that is already open, such as a `Memory`."""
        made = cls.__new__(cls)
        vars(made).update(vars(connection))
        return made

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
    ) -> Belief:
        """The belief that got the evidence. Its truth is that of `claim`, and its `id` that of `matched_claim`."""
        labels = [] if isinstance(tags, Mapping) else [tags] if isinstance(tags, str) else builtins.list(tags)
        if isinstance(tags, Mapping) or not labels:
            tagged: Any = self.in_project(tags)
        else:
            named = not self.project or any(str(each).startswith("project:") for each in labels)
            tagged = labels if named else [*labels, f"project:{self.project}"]
        options = given({"belief_type": belief_type, "visibility": visibility, "source_agent": source_agent})
        body = {"claim": claim, "evidence": listed(evidence), "tags": tagged} | options
        return Belief(self.send("POST", "beliefs/believe", agent_id, body))

    def revise(
        self, belief_id: str, new_evidence: Evidence | Iterable[Evidence], *, agent_id: str | None = None
    ) -> Belief:
        """The reply is about the claim as it is stored."""
        items = [turned(each) if isinstance(belief_id, DeniedId) else each for each in listed(new_evidence)]
        return Belief(self.send("POST", "beliefs/revise", agent_id, {"belief_id": str(belief_id), "evidence": items}))

    def retract(self, evidence_id: str, reason: str = "", *, agent_id: str | None = None) -> builtins.list[Belief]:
        """Its belief, and then those derived from that. Empty if the retraction was spooled."""
        path = f"beliefs/evidence/{part(evidence_id)}/retract"
        return [Belief(each) for each in self.send("POST", path, agent_id, {"reason": reason}).get("results", [])]

    def explain(
        self, claim: str, *, as_of: datetime | str | None = None, scope: str | None = None, agent_id: str | None = None
    ) -> Explanation | None:
        """None if no belief says that, or its opposite."""
        try:
            return Explanation.of(
                self.fetch("beliefs/explain", agent_id, claim=claim, as_of=as_of, scope=scope, project=self.project)
            )
        except NotFound:
            return None

    def get(self, belief_id: str, *, as_of: datetime | str | None = None, agent_id: str | None = None) -> Explanation:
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
        options = {"limit": limit, "alpha": alpha, "conflict_policy": conflict_policy, "as_of": as_of}
        found = self.fetch("beliefs/search", agent_id, query=query, project=self.project, **options)
        return [Belief(each) for each in found["results"]]

    def multihop(self, query: str, limit: int = 10, *, agent_id: str | None = None) -> builtins.list[Belief]:
        """As `search`, and then along shared sources, premises and rivalries."""
        found = self.ask("beliefs/query_multihop", agent_id, query=query, limit=limit, project=self.project)
        return [Belief(each) for each in found["results"]]

    def list(
        self,
        truth_state: str | None = None,
        *,
        limit: int = 50,
        offset: int = 0,
        agent_id: str | None = None,
        **filters: Any,
    ) -> builtins.list[Belief]:
        """Newest first."""
        filters = {"project": self.project, "truth_state": truth_state, "limit": limit, "offset": offset} | filters
        return [Belief(each) for each in self.fetch("beliefs/beliefs", agent_id, **filters)["beliefs"]]

    def what_if(
        self, belief_id: str, truth_state: str = "false", *, agent_id: str | None = None
    ) -> builtins.list[Record]:
        """That belief and whatever would change with it, each beside its `actual` standing. Nothing is changed."""
        if isinstance(belief_id, DeniedId):
            truth_state = OPPOSITE.get(truth_state, truth_state)
        path = f"beliefs/sandbox/{self.ask('beliefs/sandbox/fork', agent_id)['sandbox_id']}"
        try:
            supposed = self.ask(f"{path}/assume", agent_id, belief_id=belief_id, truth_state=truth_state)
        finally:
            self.transport.call(Request("DELETE", path, query=self.identity(agent_id)))
        return [Record(each) for each in supposed["changes"]]

    def consolidate(self, *, agent_id: str | None = None) -> builtins.list[Belief]:
        """The new summaries."""
        return [Belief(each) for each in self.ask("beliefs/consolidate", agent_id)["beliefs"]]


def listed(evidence: Any) -> list[Any]:
    items = evidence if isinstance(evidence, Iterable) and not isinstance(evidence, Mapping | str) else [evidence]
    return [given(asdict(each)) if isinstance(each, EvidenceInput) else each for each in items]


def turned(evidence: Mapping[str, Any]) -> dict[str, Any]:
    polarity = evidence.get("polarity", "supports")
    return {**evidence, "polarity": OPPOSITE.get(polarity, polarity)}


def part(name: str) -> str:
    return quote(str(name).strip(), safe=":", errors="replace") or "-"
