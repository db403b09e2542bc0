from openmemo import BeliefMemory, EvidenceInput
from openmemo.tools import call_tool

CLAIM = "user is vegetarian"
FOR, AGAINST = (
    EvidenceInput("chat", "Said so", "supports", 0.8, 0.9),
    EvidenceInput("bill", "Steak", "attacks", 0.9, 0.95),
)


def test_the_sdk_believes_revises_explains_and_retracts(live):
    beliefs = BeliefMemory(project="shop")
    belief = beliefs.believe(CLAIM, evidence=[FOR], tags=["diet"])
    assert (belief.tags, belief.labels) == ({"project": ["shop"]}, ["diet"])
    assert beliefs.revise(belief_id=belief.id, new_evidence=AGAINST).truth_state == "both"
    told = beliefs.explain(CLAIM)
    assert (told.truth_state, told.supporting_count, told.attacking_count) == ("both", 1, 1)
    assert beliefs.retract(told.attacking[0].id)[0].truth_state == beliefs.search("vegetarian")[0].truth_state == "true"
    assert [changed.truth_state for changed in beliefs.what_if(belief.id)] == ["false"]
    assert len(beliefs.list("true")) == 1
    assert len(beliefs.multihop("vegetarian")) == 1
    assert beliefs.consolidate() == []
    assert beliefs.explain("The moon is cheese") is beliefs.using(project="blog").explain(CLAIM) is None


def test_a_spooled_belief_can_be_revised(live):
    beliefs = BeliefMemory()
    live.stop()
    belief = beliefs.believe(CLAIM, FOR)
    assert beliefs.revise(belief.id, AGAINST).outcome == "spooled"
    live.start()
    assert [reply.outcome for reply in beliefs.sender.drain()] == ["created", "revised"]
    assert beliefs.get(belief.id).truth_state == "both"


def test_the_tools(memory):
    def call(name, **arguments):
        return call_tool(memory, f"memory_{name}", arguments)

    belief = call("believe", claim=CLAIM, source_ref="chat", weight="0.9")
    attack = call("believe", id=belief["id"], source_ref="bill", polarity="attacks")
    assert call("explain", claim=CLAIM)["attacking"][0]["id"] == attack["evidence_ids"][0]
    assert call("recall", query="vegetarian user")["beliefs"][0]["conflict"]
    call("retract", evidence_id=attack["evidence_ids"][0], reason="Another's bill")
    assert call("beliefs", query="vegetarian", linked=True)["results"][0]["truth_state"] == "true"
    assert call("explain", claim="The moon is cheese")["truth_state"] == "unknown"
    assert "either" in call("believe", source_ref="chat")["error"]


def test_the_id_on_a_negation_means_the_negation(live):
    beliefs = BeliefMemory()
    stored = beliefs.believe("Eve owns a car", FOR)
    denial = beliefs.believe("Eve does not own a car", EvidenceInput("registry"))
    assert denial.id == stored.id
    assert beliefs.revise(denial.id, EvidenceInput("Eve")).attack == 1.12
    assert beliefs.what_if(beliefs.explain("Eve does not own a car").id, "false")[0].truth_state == "true"
