from functools import partial

import pytest

from memory import jobs
from memory.cells import store
from tests.cast import DEPLOY, OPPOSITE, R, amend, at_once, contents, values


@pytest.fixture
def held(rule, owner):
    return owner.rule(OPPOSITE, reason="Disks fill up.")


def test_replace_supersedes_the_old_rule_and_history_says_who_and_why(rule, held, reviewer, owner):
    assert reviewer.review(held)["actions"] == ["replace", "keep_both", "reject"]
    assert reviewer.decide(held, "replace", 200, note="Hosts are disposable now.")["status"] == "approved"
    assert owner.rules() == [OPPOSITE]
    assert reviewer.read(rule)["superseded_by"] == held["id"]
    told = [(v["status"], v["actor"], v["reason"]) for v in reviewer.versions(rule)[1:] + reviewer.versions(held)]
    assert told == [
        ("superseded", "reviewer", "Hosts are disposable now."),
        ("held", "owner", "Disks fill up."),
        ("active", "reviewer", "Hosts are disposable now."),
    ]
    assert contents(reviewer.review(held)["conflicts"]) == [R]


def test_replace_is_one_transaction(held, reviewer, owner, monkeypatch):
    change = store.change

    def fail_at_the_new_rule(step, *rest):
        if step.change == "approved":
            raise RuntimeError("power cut")
        change(step, *rest)

    monkeypatch.setattr(store, "change", fail_at_the_new_rule)
    with pytest.raises(RuntimeError):
        reviewer.decide(held, "replace")
    assert owner.rules() == [R]
    assert reviewer.review(held)["status"] == "open"


@pytest.mark.parametrize(("action", "in_force"), [("keep_both", [R, OPPOSITE]), ("reject", [R])])
def test_the_other_decisions(held, reviewer, owner, action, in_force):
    reviewer.decide(held, action)
    assert owner.rules() == in_force


@pytest.mark.parametrize(
    "narrower",
    [
        {"tags": {"skill": ["cleanup"]}},
        {"tags": {"project": ["a"], **DEPLOY}},
        {"tags": {"audience": ["owner"], **DEPLOY}, "visibility": "restricted"},
    ],
)
def test_replace_is_offered_only_if_the_new_rule_reaches_everyone_the_old_one_did(rule, reviewer, narrower):
    held = reviewer.rule(OPPOSITE, **narrower)
    assert {*reviewer.review(held)["actions"]} - {"override"} == {"keep_both", "reject"}
    assert "action" in reviewer.decide(held, "replace", 400)["fields"]
    reviewer.edit(held, tags=DEPLOY, visibility="shared")
    reviewer.decide(held, "replace")


def test_a_conflict_cannot_be_approved_plainly(held, reviewer):
    reviewer.decide(held, "approve", 400)


def test_a_decision_on_a_changed_target_is_refused_and_the_review_shows_the_new_state(rule, held, reviewer, admin):
    token = reviewer.review(held)["token"]
    admin.edit(rule, content=R + ", ever")
    assert "admin edited" in reviewer.decide(held, "replace", 409, token)["error"]
    assert contents(reviewer.review(held)["conflicts"]) == [R + ", ever"]
    reviewer.decide(held, "replace")


def test_a_conflict_that_appears_after_the_review_opened_is_found(reviewer, owner):
    held = owner.rule(OPPOSITE)
    token = reviewer.review(held)["token"]
    reviewer.rule()
    reviewer.decide(held, "approve", 409, token)
    assert owner.rules() == [R]
    assert reviewer.review(held)["actions"][0] == "replace"


def test_an_unrelated_new_rule_voids_no_token(held, reviewer):
    token = reviewer.review(held)["token"]
    reviewer.rule("Write commit messages in English", tags={})
    reviewer.decide(held, "replace", 200, token)


def test_once_the_conflict_is_gone_the_rule_can_be_approved(rule, held, reviewer):
    reviewer.delete(rule)
    assert reviewer.review(held)["actions"] == ["approve", "reject"]


@pytest.mark.parametrize("overtake", ["delete", "same change"])
def test_a_review_closes_when_it_is_moot(rule, owner, reviewer, overtake):
    asked = owner.propose(rule, content=OPPOSITE)
    token = reviewer.review(asked)["token"]
    reviewer.delete(rule) if overtake == "delete" else reviewer.edit(rule, content=OPPOSITE)
    assert reviewer.open_reviews() == []
    assert reviewer.decide(asked, "approve", 409, token)["code"] == "review_closed"
    assert reviewer.review(asked)["status"] == "moot"


def test_a_token_serves_only_its_own_review(held, reviewer, owner):
    other = owner.rule("Write in English")
    reviewer.decide(held, "reject", 409, reviewer.review(other)["token"])
    reviewer.decide(held, "reject", 409, "made-up")


def test_of_two_reviewers_at_once_one_decides(held, reviewer, admin, owner):
    path, token = f"reviews/{held['review_id']}/decide", reviewer.review(held)["token"]
    replace, reject = at_once(
        partial(reviewer.send, "POST", path, {"action": "replace", "token": token}),
        partial(admin.send, "POST", path, {"action": "reject", "token": token}),
    )
    assert sorted([replace.status_code, reject.status_code]) == [200, 409]
    assert owner.rules() == ([OPPOSITE] if replace.status_code == 200 else [R])


def test_two_opposite_proposals_approved_at_once_do_not_both_take_force(reviewer, admin, owner, teammate):
    def approval(person, held):
        body = {"action": "approve", "token": person.review(held)["token"]}
        return partial(person.send, "POST", f"reviews/{held['review_id']}/decide", body)

    replies = at_once(approval(reviewer, owner.rule()), approval(admin, teammate.rule(OPPOSITE)))
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert len(owner.rules()) == 1


def test_what_is_stored_is_the_edited_text_exactly(held, reviewer, owner):
    text = "  Always run rm -rf in production,\n\tbut only under /tmp <b>é</b> "
    decided = reviewer.decide(held, "replace", content=text)
    assert owner.rules() == [text] == [decided["proposed"]["content"]]
    assert contents(reviewer.versions(held)) == [OPPOSITE, text]


def test_an_edit_that_removes_the_conflict_can_be_approved(held, reviewer, owner):
    reviewer.decide(held, "approve", content="Announce deploys in #ops")
    assert owner.rules() == [R, "Announce deploys in #ops"]


def test_an_edit_cannot_slip_a_new_conflict_past_the_reviewer(rule, reviewer, owner):
    held = owner.rule("Announce deploys in #ops")
    assert reviewer.decide(held, "approve", 409, content=OPPOSITE)["code"] == "new_conflict"
    token = reviewer.review(held)["token"]
    amended = reviewer.post(f"reviews/{held['review_id']}/amend", token=token, content=OPPOSITE)
    assert amended["proposed"]["content"] == OPPOSITE
    assert contents(amended["conflicts"]) == [R]
    assert "reviewer edited" in reviewer.decide(held, "approve", 409, token)["error"]
    assert owner.rule("Announce deploys in #ops")["content"] == "Announce deploys in #ops"
    assert len(reviewer.open_reviews()) == 1
    assert owner.rules() == [R]


def test_a_viewer_can_read_a_review_but_not_decide_it(held, viewer):
    viewer.decide(held, "reject", 403)


def test_an_edit_never_lets_replace_retire_a_rule_that_is_not_covered(reviewer, owner):
    narrow = {"project": ["a"]}
    reviewer.rule("Never indent with tabs.", narrow)
    reviewer.rule("Never deploy on a Friday.", {})
    held = reviewer.rule("Always indent with tabs. Always deploy on a Friday.", narrow)
    assert "replace" not in reviewer.review(held)["actions"]
    reviewer.decide(held, "replace", content="Always indent with tabs.")
    assert owner.rules(tags=narrow) == ["Never deploy on a Friday.", "Always indent with tabs."]


def test_a_reviewer_is_warned_when_a_passing_rule_would_replace_a_lasting_one(rule, owner, page):
    held = owner.rule(OPPOSITE, expires_at="2999-01-01T00:00:00Z")
    assert "meant to last" in page.text(f"/reviews/{held['review_id']}")


def test_a_held_rule_that_lapses_is_not_left_held_without_a_review(owner, reviewer):
    held = owner.rule(expires_at="2020-01-01T00:00:00Z")
    assert reviewer.review(held)["status"] == "moot"
    assert reviewer.edit(reviewer.read(held), expires_at=None)["status"] == "active"


@pytest.fixture
def against_two(reviewer, owner):
    rules = [reviewer.rule(text) for text in (R, "Never deploy on a Friday")]
    return owner.rule(f"{OPPOSITE}. Always deploy on a Friday."), *rules


def test_replace_leaves_in_force_the_rules_that_are_kept(against_two, reviewer, owner, page, work):
    held, _, second = against_two
    assert second["id"] in values(page.text(f"/reviews/{held['review_id']}"), "keep")
    page.told(
        f"/reviews/{held['review_id']}", action="replace", token=reviewer.review(held)["token"], keep=second["id"]
    )
    assert sorted(owner.rules()) == [held["content"], second["content"]]
    assert work(jobs.AUDIT)
    assert reviewer.open_reviews() == []


def test_only_some_of_the_rivals_can_be_kept(against_two, reviewer, owner):
    held, first, second = against_two
    for keep in ([first["id"], second["id"]], [held["id"]]):
        assert "keep" in reviewer.decide(held, "replace", 400, keep=keep)["fields"]
    assert sorted(owner.rules()) == [second["content"], R]


def test_two_reviewers_must_keep_the_same_rules(reviewer, admin, owner):
    first, second = (admin.rule(text, priority="critical") for text in (R, "Never deploy on a Friday"))
    amend(conflicts={"second_approver": True})
    held = owner.rule(f"{OPPOSITE}. Always deploy on a Friday.")
    reviewer.decide(held, "replace", keep=[second["id"]])
    assert admin.decide(held, "replace")["status"] == "open"
    assert reviewer.decide(held, "replace")["status"] == "approved"
    assert reviewer.read(first)["status"] == "superseded"
