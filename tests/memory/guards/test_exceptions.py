from datetime import timedelta

from django.utils import timezone

from tests.cast import amend, at_once
from tests.memory.guards.conftest import GUARD


def test_the_review_shows_the_call_and_only_a_reviewer_allows_it(ask, use, owner, viewer, reviewer):
    asked = ask()
    shown = reviewer.review(asked)
    assert (shown["call"]["detail"], shown["reason"]) == ("terraform destroy", "It is half made")
    for caller in (owner, viewer):
        caller.decide(asked, "allow", 403, token=shown["token"])
    assert use()["status"] == "open"


def test_it_is_used_once_even_by_calls_that_race(ask, use, reviewer, teammate):
    reviewer.decide(ask(), "allow")
    assert use(teammate)["status"] == "none"
    assert sorted(reply["status"] for reply in at_once(use, use, use)) == ["none", "none", "used"]


def test_it_lapses_and_can_be_asked_for_again(ask, use, reviewer, monkeypatch):
    amend(conflicts={"exception_minutes": 5})
    reviewer.decide(first := ask(), "allow")
    later = timezone.now() + timedelta(minutes=6)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert use()["status"] == "none"
    assert ask()["review_id"] != first["review_id"]


def test_it_does_not_cover_a_rule_that_the_reviewer_never_saw(ask, use, reviewer, guarded):
    reviewer.decide(ask(), "allow")
    assert use(rules=[guarded, reviewer.rule("Sign tags", {}, guards=[GUARD])])["status"] == "none"


def test_asking_again_opens_nothing_even_after_a_refusal(ask, reviewer):
    first = ask()
    assert ask()["review_id"] == first["review_id"]
    reviewer.decide(first, "reject", note="Not today.")
    assert "Not today." in ask()["message"]


def test_only_ones_own_stopped_call_that_can_be_shown_whole_is_asked_about(ask, report, teammate):
    ask(expect=404, by=teammate)
    ask({"id": "nonsense"}, 404)
    assert "No guard in force stopped" in ask(report(outcome="warned"), 409)["error"]
    assert "whole" in ask(report("x" * 30_000), 409)["error"]


def test_it_can_be_undone_until_it_is_used(ask, use, reviewer):
    reviewer.decide(asked := ask(), "allow")
    reviewer.post(f"reviews/{asked['review_id']}/undo")
    assert use()["status"] == "open"
    reviewer.decide(asked, "allow"), use()
    assert "already" in reviewer.post(f"reviews/{asked['review_id']}/undo", 409)["error"]


def test_it_closes_when_the_guard_goes(ask, reviewer, guarded):
    asked = ask()
    reviewer.edit(guarded, guards=[])
    assert reviewer.review(asked)["status"] == "moot"


def test_a_critical_rule_takes_a_second_approver_if_the_constitution_asks(ask, use, reviewer, admin, guarded):
    reviewer.edit(guarded, priority="critical")
    amend(conflicts={"second_approver": True})
    reviewer.decide(asked := ask(), "allow")
    assert use()["status"] == "open"
    admin.decide(asked, "allow")
    assert use()["status"] == "used"


def test_one_whose_answer_never_reached_the_hook_is_given_back(ask, use, report, reviewer):
    reviewer.decide(ask(), "allow")
    report(id=use()["id"])
    assert use()["status"] == "used"
