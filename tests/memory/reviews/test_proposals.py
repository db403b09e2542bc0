from functools import partial

import pytest

from tests.cast import OPPOSITE, R, amend, at_once, contents, refusals


def test_claiming_to_be_human_still_makes_a_proposal_by_that_agent(owner, reviewer):
    held = owner.rule(source="human", actor="reviewer", status="active")
    assert held["outcome"] == "held"
    assert held["owner"] == "owner"
    assert owner.rules() == []
    assert "Ignored the unknown field 'source'." in held["warnings"]
    review = reviewer.review(held)
    assert (review["kind"], review["opened_by"], review["actions"]) == ("proposal", "owner", ["approve", "reject"])


def test_a_mandatory_fact_is_a_proposal(owner):
    assert owner.write("The sky is green", mandatory=True, collection="fact")["outcome"] == "held"


def test_nothing_implies_that_a_cell_is_mandatory(owner):
    note = owner.write("The sky must be green", collection="rule")
    assert (note["outcome"], note["mandatory"], note["cell_type"]) == ("created", False, "constraint")


def test_making_its_own_cell_mandatory_waits_and_leaves_the_cell_as_it_was(owner, teammate, reviewer):
    note = owner.write(R)
    held = owner.edit(note, mandatory=True)
    assert (held["outcome"], held["mandatory"], held["version"]) == ("held", False, 1)
    assert teammate.rules() == teammate.listed() == []
    reviewer.decide(held, "approve")
    assert teammate.rules() == [R]


@pytest.mark.parametrize("lock", [{"protected": True}, {"priority": "critical"}])
def test_an_agent_cannot_lock_a_cell(owner, lock):
    owner.write("Mine", 403, **lock)
    note = owner.write("Mine")
    owner.edit(note, 403, **lock)
    assert owner.read(note)["version"] == 1


def test_an_agent_cannot_touch_a_rule_or_decide_and_each_try_is_audited(rule, owner, reviewer):
    held = owner.rule(OPPOSITE)
    owner.edit(rule, 403, content=OPPOSITE)
    owner.delete(rule, 403)
    owner.revert(rule, 1, 403)
    owner.decide(held, "replace", 403, token=reviewer.review(held)["token"])
    assert [action for _, action, _ in refusals()] == ["cell.edit", "cell.delete", "cell.revert", "review.decide"]
    assert owner.rules() == [R]
    assert len(reviewer.versions(rule)) == 1
    assert owner.review(held)["status"] == "open"


@pytest.mark.parametrize("lock", [{"mandatory": True}, {"protected": True}, {"priority": "critical"}])
def test_a_lock_outranks_ownership_and_editors(owner, teammate, reviewer, lock):
    note = owner.write("Mine", visibility="shared", tags={"editors": ["teammate"]})
    locked = reviewer.edit(note, **lock)
    for agent in (owner, teammate):
        agent.edit(locked, 403, content="Changed", reason="Because")
        agent.delete(locked, 403, reason="Because")


def test_an_agents_note_does_not_make_a_persons_rule_a_duplicate(owner, reviewer):
    owner.write(R, collection="rule", tags={"skill": ["deploy"]}, visibility="shared")
    assert reviewer.rule()["outcome"] == "created"
    assert owner.rules() == [R]


def test_a_proposal_sent_five_times_is_one_review_and_stays_rejected(owner, reviewer):
    replies = at_once(*[owner.rule] * 5)
    assert len({reply["review_id"] for reply in replies}) == len(reviewer.open_reviews()) == 1
    assert all(reply["status"] == "held" for reply in replies)
    assert all("waits" in reply["message"] for reply in replies)
    reviewer.decide(replies[0], "reject")
    again = owner.rule(expect=200)
    assert again["status"] == "rejected"
    assert again["review_status"] == "rejected"
    assert reviewer.open_reviews() == []


def test_a_change_request_sent_five_times_is_one_review_and_stays_rejected(rule, owner, reviewer):
    replies = at_once(*[partial(owner.propose, rule, content=OPPOSITE)] * 5)
    assert len({reply["review_id"] for reply in replies}) == 1
    reviewer.decide(replies[0], "reject")
    assert owner.propose(rule, content=OPPOSITE)["review_status"] == "rejected"
    assert reviewer.open_reviews() == []
    assert owner.rules() == [R]


def test_an_approved_change_request_changes_only_what_was_asked(rule, owner, reviewer):
    asked = owner.propose(rule, content=R + " or staging", expires_at="2999-01-01T09:00:00+09:00")
    reviewer.edit(rule, priority="high")
    reviewer.decide(asked, "approve")
    now = owner.read(rule)
    assert (now["content"], now["priority"], now["expires_at"]) == (R + " or staging", "high", "2999-01-01T00:00:00Z")
    assert reviewer.versions(rule)[-1]["reason"] == "It is out of date."


def test_an_agent_can_ask_to_delete_a_rule(rule, owner, reviewer):
    asked = owner.propose(rule, delete=True)
    assert owner.rules() == [R]
    reviewer.decide(asked, "approve")
    assert owner.rules() == []


def test_a_proposal_needs_a_reason_and_a_difference(rule, owner):
    assert "reason" in owner.propose(rule, 400, reason=" ", content=OPPOSITE)["fields"]
    owner.propose(rule, 400, content=R)


def test_an_agent_sees_only_the_state_of_its_own_reviews(owner, teammate):
    held = owner.rule()
    [own] = owner.open_reviews()
    assert (own["id"], own["actions"]) == (held["review_id"], [])
    assert not own.keys() & {"token", "proposed", "conflicts"}
    assert teammate.open_reviews() == []
    teammate.review(held, 404)
    owner.read(held, 404)


def test_the_constitution_can_hold_what_agents_share(owner, teammate, reviewer):
    amend(conflicts={"hold_shared_writes": True})
    private = owner.write("A private note")
    held = owner.write("A shared note", visibility="shared")
    assert private["outcome"] == "created"
    assert held["outcome"] == "held"
    assert owner.edit(private, visibility="shared")["outcome"] == "held"
    assert teammate.listed() == []
    reviewer.decide(held, "approve")
    assert contents(teammate.get("cells")["results"]) == ["A shared note"]


def test_a_persons_own_note_is_no_duplicate_of_their_rule(reviewer):
    reviewer.write(R, collection="rule", tags={"skill": ["deploy"]})
    assert reviewer.rule()["outcome"] == "created"


def test_a_rejection_does_not_bar_the_same_request_about_another_text(owner, reviewer):
    note = owner.write("Use tabs")
    reviewer.decide(owner.edit(note, mandatory=True), "reject")
    assert owner.edit(owner.edit(note, content="Use spaces"), mandatory=True)["review_status"] == "open"


def test_a_proposal_cannot_probe_for_its_owners_private_cells(owner, outsider):
    owner.write("The merger is on")
    shared = owner.write("Lunch is at noon", visibility="shared")
    assert [outsider.propose(shared, content=f"The merger is {guess}")["outcome"] for guess in ("on", "off")] == [
        "held",
        "held",
    ]


def test_a_duplicate_says_what_it_did_not_change(reviewer):
    reviewer.rule(expires_at="2999-01-01T00:00:00Z")
    assert "keeps its own expires_at" in reviewer.rule()["message"]
