from uuid import uuid4

from beliefs import integrity, jobs
from beliefs.models import ClaimIndex

CLAIM = "The user is vegetarian"
SEEN = {"source_ref": "task", "content": "Seen"}
RELATED = ["Checkout is slow on Mondays", "Checkout times out under load", "Checkout latency spikes after deploys"]


def test_a_frame_holds_beliefs_and_notes(owner):
    owner.believe(CLAIM)
    other = owner.believe("Server db-17 is in Frankfurt")
    opened = owner.post("beliefs/frame/open", query_id="Is the user vegetarian?", goal_id="Book dinner")
    frame = f"beliefs/frame/{opened['frame_id']}"
    assert opened["beliefs_loaded"] == 1
    assert owner.post(f"{frame}/add", claim=other["claim"])["belief_id"] == other["id"]
    assert owner.send("POST", f"{frame}/scratchpad", {"key": "guests", "value": [4]}).status_code == 204
    now = owner.get(f"{frame}/context")
    assert len(now["beliefs"]) == 2
    assert now["scratchpad"] == {"guests": [4]}
    assert now["step_count"] == 2
    assert owner.post(f"{frame}/add", claim="The user is not vegetarian")["truth_state"] == "false"
    assert list(owner.held().values()) == ["true", "true"]


def test_a_frame_commits_all_or_nothing(owner, teammate):
    belief = owner.believe(CLAIM)
    owner.believe("Server db-17 is in Frankfurt")
    opened = owner.post("beliefs/frame/open", query_id="Is the user vegetarian?", goal_id="Book dinner")
    frame = f"beliefs/frame/{opened['frame_id']}"
    new = [{"claim": "Dinner is at eight", "evidence": [SEEN]}]
    good = {"belief_id": belief["id"], "evidence": SEEN | {"polarity": "attacks"}}
    for bad, status in [({"belief_id": str(uuid4())}, 404), ({"evidence": SEEN | {"premise_id": belief["id"]}}, 400)]:
        owner.post(f"{frame}/commit", status, new_beliefs=new, revisions=[good, good | bad])
    teammate.get(f"{frame}/context", 404)
    teammate.post(f"{frame}/commit", 404, new_beliefs=new)
    assert list(owner.held().values()) == ["true", "true"]
    assert teammate.held() == {}
    for _ in range(2):
        done = owner.post(f"{frame}/commit", new_beliefs=new, revisions=[good])
        assert (done["beliefs_created"], done["beliefs_revised"]) == (1, 1)
    assert list(owner.held().values()) == ["true", "true", "both"]
    owner.get(f"{frame}/context", 404)


def test_a_frame_expires(owner, sql, work):
    frame = owner.post("beliefs/frame/open", query_id="q")["frame_id"]
    sql.execute("UPDATE beliefs_workspace SET expires_at = now()")
    owner.post(f"beliefs/frame/{frame}/commit", 404, new_beliefs=[{"claim": CLAIM}])
    work(jobs.TIDY)
    assert owner.held() == {}
    assert sql.execute("SELECT count(*) FROM beliefs_workspace").fetchone() == (0,)


def test_a_sandbox_shows_what_would_follow_and_touches_nothing(owner, teammate):
    premise = owner.believe(CLAIM)
    derived = owner.believe("The steakhouse is a poor choice", evidence={"premise_id": premise["id"]})
    for route, body, state in [
        ("assume", {"belief_id": premise["id"]}, "false"),
        ("retract", {"evidence_id": premise["evidence_ids"][0]}, "neither"),
    ]:
        box = f"beliefs/sandbox/{owner.post('beliefs/sandbox/fork')['sandbox_id']}"
        changes = owner.post(f"{box}/{route}", **body)["changes"]
        assert [(change["truth_state"], change["actual"]["truth_state"]) for change in changes] == [
            (state, "true"),
            ("neither", "true"),
        ]
        assert owner.get(f"{box}/beliefs/{derived['id']}")["truth_state"] == "neither"
        teammate.get(box, 404)
        assert owner.send("DELETE", box).status_code == 204
        assert owner.belief(premise)["version"] == 2


def test_consolidation_waits_for_claims_that_another_model_embedded(owner):
    for claim in RELATED:
        owner.believe(claim)
    ClaimIndex.objects.update(space=1)
    assert owner.post("beliefs/consolidate")["clusters_found"] == 0


def test_consolidation_cites_related_uncontested_beliefs_and_follows_them(owner):
    cited = [owner.believe(claim) for claim in RELATED]
    owner.believe("Server db-17 is in Frankfurt")
    attack = owner.revise(cited[0], "diary")
    assert owner.post("beliefs/consolidate")["clusters_found"] == 0
    owner.retract(attack)
    [summary] = owner.post("beliefs/consolidate")["beliefs"]
    assert (summary["memory_tier"], summary["truth_state"]) == ("semantic", "true")
    assert set(owner.belief(summary)["cites"]) == {belief["id"] for belief in cited}
    assert owner.post("beliefs/consolidate")["semantic_beliefs_created"] == 0
    assert list(integrity.verify()) == []
    assert [(belief["id"], belief["truth_state"]) for belief in owner.retract(cited[1])][1:] == [
        (summary["id"], "neither")
    ]
    owner.call("DELETE", f"beliefs/beliefs/{cited[1]['id']}", None, None, 200)
    assert "times out" not in str(owner.held())


def test_multihop_follows_sources_and_premises_for_two_steps(owner):
    owner.believe("The patient has coeliac disease", "clinic-letter")
    second = owner.believe("Appointments are on Mondays", "clinic-letter")
    third = owner.believe("Keep the car free", "guess", evidence={"premise_id": second["id"]})
    owner.believe("Parking costs two euros", "other", evidence={"premise_id": third["id"]})
    found = owner.post("beliefs/query_multihop", query="coeliac")["results"]
    assert len(owner.found("coeliac")) == 1
    assert [(hit["hops"], hit["via"]) for hit in found] == [(0, None), (1, "same source"), (2, "derived")]
