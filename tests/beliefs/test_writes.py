import pytest

from beliefs import index, jobs
from tests.cast import amend, at_once

VEGETARIAN, ALLERGIC = "user is vegetarian", "The patient is allergic to penicillin"


def test_support_and_attack_give_both_and_explain_shows_each(owner):
    first = owner.believe(VEGETARIAN)
    second = owner.revise(first, "dinner")
    assert [(reply["truth_state"], reply["conflict"]) for reply in (first, second)] == [("true", False), ("both", True)]
    told = owner.explain("User is vegetarian.")
    assert [[evidence["strength"] for evidence in told[side]] for side in ("supporting", "attacking")] == [
        [0.72],
        [0.855],
    ]
    for source in "abcde":
        assert owner.revise(first, source)["truth_state"] == "both"


@pytest.mark.parametrize("prefix", ["", "The patient is "])
@pytest.mark.parametrize("order", [1, -1])
def test_a_negation_attacks_the_claim_and_is_never_answered_as_true(owner, prefix, order):
    claim, negation = [f"{prefix}allergic to penicillin", f"{prefix}not allergic to penicillin"][::order]
    first = owner.believe(claim)
    told = owner.explain(negation)
    assert (told["truth_state"], told["match"], told["matched_claim"]) == ("false", "negation", claim)
    assert told["supporting"] == []
    assert told["attacking"][0]["polarity"] == "attacks"
    assert told["confidence"] < 0.5
    second = owner.believe(negation, "another")
    assert second["id"] == first["id"]
    assert second["outcome"] == "negated"
    assert owner.held() == {claim: "both"}


@pytest.mark.parametrize(
    ("a", "b", "rivals"),
    [
        ("The patient takes 50 mg daily", "The patient takes 100 mg daily", True),
        ("50 mg daily", "100 mg daily", True),
        ("The user lives in Paris", "The user lives in Berlin", True),
        ("The user prefers dogs over cats", "The user prefers cats over dogs", True),
        ("Invoice 1041 is paid", "Invoice 1042 is paid", False),
        ("db-01 runs PostgreSQL 16", "db-02 runs PostgreSQL 16", False),
    ],
)
def test_look_alikes_stay_apart_and_rivals_are_linked_and_queued(owner, reviewer, a, b, rivals):
    first = owner.believe(a)
    owner.explain(b, 404)
    second = owner.believe(b)
    assert owner.held() == {a: "true", b: "true"}
    assert second["conflict"] == rivals
    assert owner.belief(first)["rivals"] == [second["id"]] * rivals
    assert [review["kind"] for review in reviewer.open_reviews()] == ["rival_beliefs"] * rivals


def test_a_rewording_joins_the_belief(owner):
    first = owner.believe("The sales report is sent every Monday")
    second = owner.believe("The sales report goes out each Monday", "calendar")
    assert second["id"] == first["id"]
    assert second["outcome"] == "merged"
    assert second["confidence"] > first["confidence"]


def test_retries_and_one_sources_repeats_add_nothing_even_at_once(owner):
    written = at_once(*[lambda: owner.believe(VEGETARIAN, belief_type="fact")] * 10)
    assert len({(reply["id"], reply["confidence"], *reply["evidence_ids"]) for reply in written}) == 1
    again = owner.revise(written[0], " S", "supports", weight=0.5, content="Other words")
    assert (again["confidence"], again["evidence_count"]) == (written[0]["confidence"], 2)


def test_every_read_reflects_decay_by_the_constitution(owner):
    claim = "It will rain on Friday"
    old = owner.believe(claim, belief_type="prediction", evidence={"observed_at": owner.in_days(-30)})
    assert owner.found("rain") == owner.held(truth_state="neither") == {claim: owner.explain(claim)["truth_state"]}
    assert old["truth_state"] == "neither"
    assert owner.held(truth_state="true,both") == {}
    amend(beliefs={"prediction_half_life": 30})
    assert owner.belief(old)["support"] == 0.36
    later = {"as_of": owner.in_days(30)}
    assert owner.found("rain", **later) == owner.held(**later) == {claim: "neither"}


def test_a_contradiction_ends_when_its_evidence_expires(owner):
    belief = owner.believe(VEGETARIAN, belief_type="fact")
    owner.revise(belief, "dinner", expires_at=owner.in_days(1))
    told = owner.belief(belief, as_of=owner.in_days(2))
    assert told["truth_state"] == "true"
    assert len(told["expired"]) == 1


def test_a_retraction_ends_a_contradiction_but_not_in_the_past(owner, reviewer):
    before = owner.in_days(0)
    belief = owner.believe(VEGETARIAN, belief_type="fact")
    attack = owner.revise(belief, "dinner", expires_at=owner.in_days(1))
    during = owner.in_days(0)
    assert [changed["truth_state"] for changed in owner.retract(attack, reason="It was tofu")] == ["true"]
    retracted = owner.belief(belief)["expired"][0]["retracted"]
    assert retracted["by"] == "owner"
    assert retracted["reason"] == "It was tofu"
    assert reviewer.open_reviews() == []
    assert owner.found("vegetarian") == {VEGETARIAN: "true"}
    assert owner.held(as_of=during) == {VEGETARIAN: "both"}
    assert owner.held(as_of=before) == {}


def test_a_contradiction_ends_when_its_evidence_decays(owner, reviewer, work):
    belief = owner.believe(VEGETARIAN, belief_type="fact")
    owner.revise(belief, "lunch", weight=0.5, observed_at=owner.in_days(-100))
    assert len(reviewer.open_reviews()) == 1
    amend(beliefs={"fact_half_life": 30})
    work(jobs.TIDY)
    assert owner.held() == {VEGETARIAN: "true"}
    assert reviewer.open_reviews() == []


def test_what_is_derived_falls_with_its_premise(owner):
    premise = owner.believe(VEGETARIAN)
    middle = owner.believe("The steakhouse is a poor choice", evidence={"premise_id": premise["id"], "weight": 1})
    last = owner.believe("Book the Indian restaurant", evidence={"premise_id": middle["id"], "weight": 1})
    assert set(owner.held().values()) == {"true"}
    changed = owner.retract(premise)
    assert [(belief["id"], belief["truth_state"]) for belief in changed] == [
        (b["id"], "neither") for b in (premise, middle, last)
    ]


def test_a_derivation_cannot_be_circular(owner):
    premise = owner.believe(VEGETARIAN)
    middle = owner.believe("The steakhouse is a poor choice", evidence={"premise_id": premise["id"], "weight": 1})
    last = owner.believe("Book the Indian restaurant", evidence={"premise_id": middle["id"], "weight": 1})
    assert "premise_id" in owner.revise(premise, "loop", expect=400, premise_id=last["id"])["fields"]
    assert set(owner.held().values()) == {"true"}


def test_evidence_for_another_scope_can_be_left_out(owner):
    belief = owner.believe("The cache is enabled", evidence={"scope": "staging"})
    owner.revise(belief, "config", scope="production")
    assert [owner.belief(belief, scope=scope)["truth_state"] for scope in ("", "staging", "production")] == [
        "both",
        "true",
        "false",
    ]


def test_search_finds_only_what_is_related_and_passes_the_filters(owner, teammate, monkeypatch):
    owner.revise(owner.believe(VEGETARIAN, tags=["diet"]), "dinner")
    owner.believe("Server db-17 is in Frankfurt", tags=["project:shop"])
    teammate.believe("The customer eats no meat")
    for measured_whole in (1000, 1):
        monkeypatch.setattr(index, "MEASURED_WHOLE", measured_whole)
        assert owner.found("Does the user eat meat?") == owner.held(tag="diet") == {VEGETARIAN: "both"}
        assert list(owner.found("db-17")) == list(owner.held(tag="project:shop", min_confidence=0.6))
        assert owner.found("db-17", project="blog") == owner.found("piano tuning") == {}


def test_the_conflict_policy_hides_or_lowers_a_contested_belief(owner, teammate):
    owner.revise(owner.believe(VEGETARIAN, tags=["diet"]), "dinner")
    owner.believe("Server db-17 is in Frankfurt", tags=["project:shop"])
    teammate.believe("The customer eats no meat")
    assert owner.found("vegetarian", conflict_policy="conservative") == {}
    scores = [
        owner.get("beliefs/search", query="vegetarian", conflict_policy=p)["results"][0]["rank_score"]
        for p in ("surface", "optimistic")
    ]
    assert scores[0] < scores[1]


def test_without_the_judge_nothing_is_merged_by_guess_and_rivals_are_found_later(
    owner, reviewer, settings, without, work
):
    models = settings.MODELS
    without("judge", "judge_embedder")
    owner.believe("The user lives in Paris")
    assert "unavailable" in owner.believe("The user lives in Berlin")["warnings"][0]
    assert len(owner.found("Paris")) == 1
    assert work(jobs.JUDGE) == 0
    assert reviewer.open_reviews() == []
    settings.MODELS = models
    assert work(jobs.JUDGE) == 2
    assert len(reviewer.open_reviews()) == 1


def test_a_context_has_relevant_beliefs_with_the_contested_marked(owner):
    owner.revise(owner.believe(VEGETARIAN), "dinner")
    owner.believe("Server db-17 is in Frankfurt")
    reply = owner.post("context", text="Is the user vegetarian, or do they eat fish?")
    assert f"CONTESTED by other evidence)\n> {VEGETARIAN}\n" in reply["block"]
    assert (reply["block"].count("(belief, "), len(reply["beliefs"])) == (
        len(owner.get("receipts")["results"][-1]["memories"]),
    ) * 2
    assert "Frankfurt" not in reply["block"]
    assert (
        owner.post("context", text="vegetarian", beliefs=False)["block"]
        == owner.post("context", text="vegetarian", budget=30)["block"]
        == ""
    )


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"claim": " "}, "claim"),
        ({"claim": "x" * 2001}, "claim"),
        ({"belief_type": "hunch"}, "belief_type"),
        ({"tags": [7]}, "tags"),
        ({"evidence": [{"source_ref": "s", "weight": 2}]}, "weight"),
        ({"evidence": [{"source_ref": "s", "polarty": "attacks"}]}, "polarty"),
        ({"evidence": [{"source_ref": "s\0"}]}, "evidence"),
        ({"evidence": [{"content": "No source"}]}, "source_ref"),
        ({"evidence": ["text"]}, "evidence"),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(owner, body, field):
    assert field in owner.post("beliefs/believe", 400, **{"claim": ALLERGIC} | body)["error"]
    assert owner.held() == {}


def test_a_weak_negation_is_answered_for_itself(owner):
    owner.believe(ALLERGIC)
    weak = owner.believe("The patient is not allergic to penicillin", evidence={"weight": 0.1})
    assert (weak["truth_state"], weak["matched_claim"]) == ("false", ALLERGIC)


def test_evidence_from_the_future_waits(owner):
    belief = owner.believe(ALLERGIC)
    early = owner.revise(belief, "typo", observed_at=owner.in_days(3650))
    assert early["truth_state"] == "true"
    assert "future" in early["warnings"][0]


def test_claims_that_the_judge_is_unsure_of_are_not_merged(owner):
    owner.believe("user prefers vegetarian restaurants")
    assert owner.believe("user prefers vegan restaurants")["was_separated"]
