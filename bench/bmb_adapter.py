"""BMB's interface on our HTTP API. It holds no belief logic: only ids, and the clock."""

from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import httpx
from mnemebrain_benchmark import interface as bmb

FIELDS = ("source_ref", "content", "polarity", "weight", "reliability", "scope")


class Adapter(bmb.MemorySystem):
    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.reset()

    def name(self) -> str:
        return "OpenMemo"

    def capabilities(self) -> set[Any]:
        return set(bmb.Capability)

    def reset(self) -> None:
        self.agent, self.offset = uuid4().hex, timedelta()
        self.writes: dict[str, Any] = {}  # BMB retracts a write by its "belief id", so each write gets its own.

    def set_time_offset_days(self, days: int) -> None:
        self.offset += timedelta(days=days)

    def clock(self, name: str) -> dict[str, str]:
        return {name: (datetime.now(UTC) + self.offset).isoformat()} if self.offset else {}

    def post(self, route: str, **body: Any) -> Any:
        return self.client.post(f"beliefs/{route}", json=body | {"agent_id": self.agent}).raise_for_status().json()

    def get(self, route: str, **query: Any) -> Any:
        reply = self.client.get(f"beliefs/{route}", params=query | {"agent_id": self.agent} | self.clock("as_of"))
        return None if reply.status_code == 404 else reply.raise_for_status().json()

    def id_of(self, handle: str) -> str:
        return self.writes[handle]["id"] if handle in self.writes else handle

    def evidence(self, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{name: item[name] for name in FIELDS if name in item} | self.clock("observed_at") for item in items]

    def written(self, reply: Any) -> tuple[str, Any]:
        self.writes[handle := uuid4().hex] = reply
        return handle, self.get(f"beliefs/{reply['id']}") or reply

    def store(self, claim: str, evidence: list[dict[str, Any]]) -> Any:
        kind = next((item["belief_type"] for item in evidence if "belief_type" in item), None)
        handle, now = self.written(
            reply := self.post("believe", claim=claim, evidence=self.evidence(evidence), belief_type=kind)
        )
        merged = reply["outcome"] != "created"
        return bmb.StoreResult(
            handle,
            merged,
            now["conflict"],
            now["truth_state"],
            now["confidence"],
            reply["was_separated"],
            now["memory_tier"],
        )

    def revise(self, belief_id: str, evidence: list[dict[str, Any]]) -> Any:
        handle, now = self.written(
            self.post("revise", belief_id=self.id_of(belief_id), evidence=self.evidence(evidence))
        )
        return bmb.ReviseResult(handle, now["truth_state"], now["confidence"], 0)

    def retract(self, evidence_id: str) -> Any:
        write = self.writes[evidence_id]
        before = self.get(f"beliefs/{write['id']}")["truth_state"]
        affected = {b["id"] for id in write["evidence_ids"] for b in self.post("retract", evidence_id=id)}
        return bmb.RetractResult(len(affected), int(before != self.get(f"beliefs/{write['id']}")["truth_state"]))

    def query(self, claim: str) -> list[Any]:
        return results(self.get("search", query=claim))

    def query_multihop(self, query: str) -> list[Any]:
        return results(self.post("query_multihop", query=query, **self.clock("as_of")))

    def explain(self, claim: str) -> Any:
        if not (reply := self.get("explain", claim=claim)):
            return bmb.ExplainResult(claim, False, 0, 0, None, None)
        supporting, attacking, expired = counts = [len(reply[side]) for side in ("supporting", "attacking", "expired")]
        return bmb.ExplainResult(
            claim, any(counts), supporting, attacking, reply["truth_state"], reply["confidence"], expired
        )

    def consolidate(self) -> Any:
        done = self.post("consolidate")
        return bmb.ConsolidateResult(done["semantic_beliefs_created"], done["episodics_pruned"], done["clusters_found"])

    def get_memory_tier(self, belief_id: str) -> Any:
        belief = self.get(f"beliefs/{self.id_of(belief_id)}")
        return bmb.MemoryTierResult(belief_id, belief["memory_tier"], len(belief["cites"]))

    def sandbox_fork(self, scenario_label: str = "") -> Any:
        return bmb.SandboxResult(self.post("sandbox/fork", scenario_label=scenario_label)["sandbox_id"], "", True)

    def sandbox_assume(self, sandbox_id: str, belief_id: str, truth_state: str) -> Any:
        self.post(f"sandbox/{sandbox_id}/assume", belief_id=self.id_of(belief_id), truth_state=truth_state)
        return self.sandbox_resolve(sandbox_id, belief_id)

    def sandbox_resolve(self, sandbox_id: str, belief_id: str) -> Any:
        supposed = self.get(f"sandbox/{sandbox_id}/beliefs/{self.id_of(belief_id)}")
        last_written = max(write["version"] for write in self.writes.values() if write["id"] == supposed["belief_id"])
        unchanged = self.get(f"beliefs/{supposed['belief_id']}")["version"] == last_written
        return bmb.SandboxResult(sandbox_id, supposed["truth_state"], unchanged)

    def sandbox_discard(self, sandbox_id: str) -> None:
        self.client.delete(f"beliefs/sandbox/{sandbox_id}", params={"agent_id": self.agent}).raise_for_status()

    def add_attack(self, attacker_id: str, target_id: str, attack_type: str, weight: float) -> Any:
        attack = {
            "source_ref": attack_type,
            "polarity": "attacks",
            "weight": weight,
            "premise_id": self.id_of(attacker_id),
        }
        edge = self.post("revise", belief_id=self.id_of(target_id), evidence=attack)["evidence_ids"][0]
        return bmb.AttackResult(edge, attacker_id, target_id)


def results(reply: Any) -> list[Any]:
    return [bmb.QueryResult(hit["id"], hit["claim"], hit["confidence"], hit["truth_state"]) for hit in reply["results"]]
