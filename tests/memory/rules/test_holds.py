from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from memory.cells.expiry import record_expiries
from memory.rules import holds, rivals
from memory.storage import rulebook
from tests.cast import DEPLOY, OPPOSITE, Caller, R, amend, at_once, contents

ANNOUNCE = "Announce deploys in #ops"


def test_a_compatible_rule_with_the_same_tag_takes_force_and_lists_its_neighbours(rule, reviewer, owner):
    second = reviewer.rule(ANNOUNCE)
    assert second["outcome"] == "created"
    assert contents(second["nearest"]) == [R]
    assert owner.rules() == [R, ANNOUNCE]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"tags": {"skill": ["deploy"], "domain": ["infra"]}},
        {"tags": {"skill": ["cleanup"]}},
        {"tags": {}},
        {"tags": {"project": ["a"]}},
        {"collection": "instruction"},
    ],
)
def test_a_contradicting_rule_is_held_however_it_is_filed(rule, reviewer, owner, fields):
    held = reviewer.rule(OPPOSITE, expect=201, **fields)
    assert held["outcome"] == "held"
    assert held["status"] == "held"
    assert contents(held["conflicts"]) == [R]
    assert owner.rules(tags={"skill": ["deploy", "cleanup"], "project": ["a"]}) == [R]


def test_rules_that_can_never_meet_do_not_conflict(reviewer):
    reviewer.rule(tags={"project": ["a"]})
    assert reviewer.rule(OPPOSITE, tags={"project": ["b"]})["outcome"] == "created"


def test_of_two_opposites_sent_at_once_one_is_in_force_and_one_is_held(reviewer, admin, owner):
    for round in range(5):
        tags = {"project": [f"p{round}"]}
        replies = at_once(partial(reviewer.rule, R, tags), partial(admin.rule, OPPOSITE, tags))
        assert sorted(reply["outcome"] for reply in replies) == ["created", "held"]
        assert len(owner.rules(tags=tags)) == 1


def test_a_rule_that_lands_while_another_is_being_judged_is_judged_too(reviewer, admin, monkeypatch):
    check_rule = holds.check_rule

    def overtaken(*arguments):
        check = check_rule(*arguments)
        monkeypatch.undo()
        at_once(admin.rule)
        return check

    monkeypatch.setattr(holds, "check_rule", overtaken)
    assert contents(reviewer.rule(OPPOSITE)["conflicts"]) == [R]


def test_a_rule_is_held_if_the_book_moves_three_times(reviewer, monkeypatch):
    check_rule = holds.check_rule
    monkeypatch.setattr(holds, "check_rule", lambda *arguments: (check_rule(*arguments), rulebook.advance())[0])
    held = reviewer.rule()
    monkeypatch.undo()
    review = reviewer.review(held)
    assert "kept changing" in review["summary"]
    assert review["actions"] == ["approve", "reject"]


def test_a_burst_of_harmless_rules_holds_none_of_them(reviewer):
    replies = at_once(*(partial(reviewer.rule, R, {"project": [f"p{number}"]}) for number in range(10)))
    assert {reply["outcome"] for reply in replies} == {"created"}


def test_an_edit_that_contradicts_another_rule_waits_while_the_old_text_is_delivered(rule, reviewer, owner):
    second = reviewer.rule(ANNOUNCE)
    held = reviewer.edit(second, 200, content=OPPOSITE)
    assert (held["outcome"], held["status"], held["content"], held["version"]) == ("held", "active", ANNOUNCE, 1)
    assert owner.rules() == [R, ANNOUNCE]
    reviewer.decide(held, "replace")
    assert owner.rules() == [OPPOSITE]


def test_a_rule_may_be_turned_into_its_own_opposite(rule, reviewer, owner):
    assert reviewer.edit(rule, content=OPPOSITE)["outcome"] == "updated"
    assert owner.rules() == [OPPOSITE]


def test_widening_a_rules_scope_is_checked(reviewer):
    reviewer.rule(tags={"project": ["a"]})
    other = reviewer.rule(OPPOSITE, tags={"project": ["b"]})
    assert reviewer.edit(other, tags={})["outcome"] == "held"


def test_making_a_note_mandatory_is_checked(rule, reviewer):
    assert reviewer.edit(reviewer.write(OPPOSITE), mandatory=True)["outcome"] == "held"


def test_bringing_a_rule_back_is_checked(rule, reviewer, owner):
    reviewer.delete(rule)
    reviewer.rule(OPPOSITE)
    held = reviewer.revert(rule, 1)
    assert held["outcome"] == "held"
    assert owner.rules() == [OPPOSITE]
    reviewer.decide(held, "replace")
    assert owner.rules() == [R]


@pytest.mark.parametrize("recorded", [False, True])
def test_giving_a_lapsed_rule_a_later_expiry_is_checked(reviewer, owner, recorded):
    lapsed = reviewer.rule(expires_at=(timezone.now() - timedelta(days=1)).isoformat())
    assert reviewer.rule(OPPOSITE)["outcome"] == "created"
    if recorded:
        assert record_expiries() == 1
    held = reviewer.edit(reviewer.read(lapsed), expires_at=None)
    assert held["outcome"] == "held"
    assert owner.rules() == [OPPOSITE]
    reviewer.decide(held, "replace")
    assert owner.rules() == [R]


def test_a_pair_that_was_accepted_is_not_held_again(rule, reviewer):
    held = reviewer.rule(OPPOSITE)
    reviewer.decide(held, "keep_both")
    assert reviewer.edit(reviewer.read(held), tags={})["outcome"] == "updated"


def test_every_conflict_is_found_when_there_are_more_than_one_batch(reviewer, owner):
    projects = [f"p{number}" for number in range(rivals.PAIRS_AT_ONCE + 5)]
    for name in projects:
        reviewer.rule(tags={"project": [name]})
    reviewer.decide(reviewer.rule(OPPOSITE, tags={}), "replace")
    assert owner.rules(tags={"project": projects}) == [OPPOSITE]


def test_hold_overlap_also_holds_a_rule_that_shares_a_tag(rule, reviewer):
    amend(conflicts={"hold": "overlap"})
    held = reviewer.rule(ANNOUNCE)
    assert [conflict["cause"] for conflict in held["conflicts"]] == ["shared_tag"]
    assert reviewer.rule("Write commit messages in English", tags={"skill": ["git"]})["outcome"] == "created"
    assert reviewer.rule(OPPOSITE, tags={})["outcome"] == "held"


@pytest.mark.parametrize("model", ["judge", "judge_embedder"])
def test_without_the_judge_every_overlapping_rule_is_held_and_the_review_says_why(reviewer, without, model):
    without(model)
    assert reviewer.rule(tags={"project": ["a"]})["outcome"] == "created"
    assert reviewer.rule(ANNOUNCE, tags={"project": ["b"]})["outcome"] == "created"
    review = reviewer.review(reviewer.rule("Write in English", tags={}))
    assert "judge cannot run" in review["summary"]
    assert review["actions"] == ["keep_both", "reject"]


def test_an_agent_is_not_told_of_a_conflict_with_a_rule_that_it_cannot_read(reviewer, owner):
    reviewer.rule(tags={"audience": ["teammate"], **DEPLOY}, visibility="restricted")
    held = owner.rule(OPPOSITE)
    assert (held["conflicts"], held["nearest"]) == ([], [])
    assert R not in str(owner.review(held))
    assert contents(reviewer.review(held)["conflicts"]) == [R]


def test_a_limited_key_cannot_write_into_another_project(store):
    Caller.agent("limited", projects=["a"]).write("A note", 403, tags={"project": ["b"]})


def test_the_check_goes_on_past_its_first_few_while_conflicts_keep_turning_up(reviewer):
    for number in range(7):
        reviewer.rule(tags={"project": [f"p{number}"]})
    assert len(reviewer.rule(OPPOSITE, {})["conflicts"]) == 7
