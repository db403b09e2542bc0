"""BMB, the real MnemeBrain SDK, and which pairs of claims are merged."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from typing import Any
from uuid import uuid4

import httpx

from bench.harness import Api, serving, table
from bench.judge import lines, share
from bench.training.setup import load_models

PEERS = ["mnemebrain==1.0.0a4", "mnemebrain-benchmark==0.1.0a1"]
COSINE_RULE = 0.92


def run_bmb(client: httpx.Client) -> None:
    from mnemebrain_benchmark.scenarios.loader import load_bmb_scenarios
    from mnemebrain_benchmark.system_runner import SystemBenchmarkRunner

    from bench.bmb_adapter import Adapter

    [scores] = SystemBenchmarkRunner().run_all([Adapter(client)], load_bmb_scenarios()).values()
    checks = [(score.scenario_name, check) for score in scores for check in score.checks]
    attempted, passed = sum(not score.skipped for score in scores), share([check.passed for _, check in checks])
    print(f"BMB: {attempted} tasks attempted. Checks passed: {passed}.\n")
    table(
        ["Failed", "Check", "Expected", "Got"],
        ([name, c.name, c.expected, c.actual] for name, c in checks if not c.passed),
    )


def check_sdk(url: str, key: str) -> None:
    from mnemebrain import EvidenceInput, MnemeBrainClient

    client, claim = (
        MnemeBrainClient(base_url=url.replace("://", f"://agent:{key}@") + "/api/v1/beliefs"),
        "user is vegetarian",
    )
    chat, seen = EvidenceInput("chat", "Said so"), EvidenceInput("bill", "Steak", polarity="attacks")
    assert client.health() == {"status": "ok"}
    belief = client.believe(claim, [chat], belief_type="preference", tags=["diet"], source_agent="planner")
    assert client.revise(belief.id, seen).truth_state == client.search("vegetarian").results[0].truth_state == "both"
    assert client.retract(client.explain(claim).attacking[0].id)[0].truth_state == "true"
    assert (client.list_beliefs(truth_state="true", tag="diet").total, client.explain("the moon is cheese")) == (
        1,
        None,
    )
    frame = client.frames.open(query_id=str(uuid4())).frame_id
    assert client.frames.add(frame, claim).belief_id == belief.id
    client.frames.scratchpad(frame, "guests", 4)
    assert client.frames.context(frame).scratchpad == {"guests": 4}
    assert (
        client.frames.commit(
            frame, new_beliefs=[{"claim": "dinner is at eight", "evidence": [chat.to_dict()]}]
        ).beliefs_created
        == 1
    )
    client.frames.close(client.frames.open(query_id="dinner").frame_id)
    assert (client.consolidate().clusters_found, client.query_multihop("vegetarian").results[0].claim) == (0, claim)
    assert client.get_memory_tier(belief.id).memory_tier == "episodic"
    print("Every route was called through the MnemeBrain SDK, and answered as expected.\n")


def merges(api: Api) -> None:
    from memory.inference.catalog import JUDGE_EMBEDDER
    from memory.inference.loading import embedder

    rows: list[dict[str, Any]] = []
    for number, pair in enumerate(map(json.loads, lines("pairs.jsonl"))):
        *_, second = (
            api.post("beliefs/believe", agent_id=f"pair-{number}", claim=pair[side], evidence={"source_ref": side})
            for side in "ab"
        )
        a, b = embedder(JUDGE_EMBEDDER).passages([pair["a"], pair["b"]])
        came_of_it = "rival" if second["rivals"] else second["outcome"]
        rows.append(
            pair | {"outcome": came_of_it, "OpenMemo": came_of_it == "merged", "Cosine 0.92": a @ b >= COSINE_RULE}
        )
    table(
        ["", "Wrong merges", "Duplicates merged"],
        [
            [
                name,
                *(
                    share([bool(r[name]) for r in rows if (r["label"] == "duplicate") == same])
                    for same in (False, True)
                ),
            ]
            for name in ("OpenMemo", "Cosine 0.92")
        ],
    )
    for label in ("conflict", "compatible", "duplicate"):
        print(f"{label}: {dict(Counter(row['outcome'] for row in rows if row['label'] == label))}")


def main() -> None:
    load_models()
    with tempfile.TemporaryDirectory() as peers, serving() as server:
        # Both are pure Python. Their own dependencies are for adapters that call cloud services.
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--ignore-requires-python"]
        subprocess.run([*pip, "--target", peers, *PEERS], check=True, stdout=2)
        sys.path.append(peers)
        check_sdk(server.url, server.key("--agent", "sdk"))
        run_bmb((api := Api(server)).client)
        merges(api)


if __name__ == "__main__":
    main()
