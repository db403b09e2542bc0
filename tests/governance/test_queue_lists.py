"""The queue's list shows what a review's page does, and a bulk decision is on what the list showed."""

import html
import re

import pytest
from django.utils import timezone

from governance.views import reviews as views
from tests.cast import OPPOSITE, R, notices, values, words

FIRST, SECOND = "Write in English", "Answer in Welsh"


def listed(page, **query):
    return [
        words(item)
        for item in re.findall(r'<span class="clamp" dir="auto">(.*?)</span>', page.text("/reviews", **query))
    ]


def test_an_edited_proposal_has_one_text(owner, reviewer, page):
    reviewer.edit(owner.rule(FIRST), content=SECOND)
    assert (listed(page), listed(page, q="Welsh"), listed(page, q="English")) == ([SECOND], [SECOND], [])


def test_an_undo_with_an_endless_revision_is_no_server_error(owner, reviewer, page):
    reviewer.decide(asked := owner.rule("Prices are in cents"), "reject")
    assert page.post(f"/reviews/{asked['review_id']}", {"triage": "undo " + "9" * 5000}).status_code == 302


def test_an_undone_edit_has_one_text(owner, reviewer, page):
    reviewer.decide(held := owner.rule(FIRST), "approve", content=SECOND)
    assert listed(page, status="closed", q="Welsh") == [SECOND]
    reviewer.post(f"reviews/{held['review_id']}/undo")
    assert reviewer.review(held)["proposed"]["content"] == FIRST
    assert (listed(page), listed(page, q="English"), listed(page, q="Welsh")) == ([FIRST], [FIRST], [])


def test_requests_of_one_entry_are_told_apart(owner, rule, page):
    owner.propose(rule, delete=True), owner.propose(rule, tags={"skill": ["ops"]})
    assert listed(page, q="production") == [R, R]
    assert re.findall(r"Change request\s*: <b>(.*?)</b>", page.text("/reviews")) == ["delete it", "change its tags"]


def test_a_text_is_found_in_any_case_and_unicode_form(owner, rule, page):
    owner.propose(rule, content="Ask Jose\u0301 first")
    assert len(listed(page, q="JOSÉ")) == 1


@pytest.mark.parametrize("how", ["edit", "amend"])
def test_a_rewritten_item_is_not_rejected_in_bulk(owner, admin, page, how):
    held, _ = owner.rule(FIRST), owner.rule("Sign your commits")
    ticked = values(page.text("/reviews"), "chosen")
    if how == "edit":
        admin.edit(held, content=SECOND)
    else:
        admin.post(f"reviews/{held['review_id']}/amend", token=admin.review(held)["token"], content=SECOND)
    assert [level for level, _ in page.told("/reviews/reject", chosen=ticked)] == ["success", "error"]
    assert listed(page) == [SECOND]


def test_a_refused_bulk_rejection_keeps_its_reason(owner, admin, page):
    held = owner.rule(FIRST)
    ticked = values(page.text("/reviews"), "chosen")
    admin.edit(held, content=SECOND)
    refused = page.refused("/reviews/reject", chosen=ticked, why="We settled this in May")
    assert "has been edited since it was listed" in notices(refused)[0]
    assert values(refused, "why") == ["We settled this in May"]


def test_a_stale_edit_is_set_beside_the_colleagues_text(owner, admin, page):
    held = owner.rule(FIRST)
    form = {"action": "approve", "token": admin.review(held)["token"], "shown": FIRST, "content": "My own wording"}
    admin.edit(held, content=SECOND)
    refused = page.refused(f"/reviews/{held['review_id']}", form)
    assert re.search(r'<textarea name="content"[^>]*>\n(.*?)</textarea>', refused)[1] == SECOND
    assert refused.count("My own wording") == 1


def test_a_refusal_is_in_words(owner, reviewer, page):
    held = owner.rule(FIRST)
    form = {"action": "approve", "token": reviewer.review(held)["token"], "shown": FIRST, "content": " "}
    assert "The text may not be blank." in notices(page.refused(f"/reviews/{held['review_id']}", form))


def test_decided_reviews_are_paged(owner, reviewer, page, monkeypatch):
    monkeypatch.setattr(views, "LISTED", 2)
    for text in (FIRST, SECOND, "Sign your commits"):
        reviewer.decide(owner.rule(text), "reject")
    older = html.unescape(re.search(r'href="([^"]*)">Older', page.text("/reviews", status="closed"))[1])
    assert listed(page, status="closed") == ["Sign your commits", SECOND]
    assert (FIRST in (last := page.get(older).text), SECOND in last) == (True, False)


def test_it_says_when_only_snoozed_reviews_are_left(owner, reviewer, page):
    until = timezone.now().replace(year=2999, day=1).isoformat()
    reviewer.post(f"reviews/{owner.rule()['review_id']}/triage", snoozed_until=until)
    assert "Only snoozed reviews are left" in page.text("/reviews")


def test_the_decision_to_bring_a_rule_back_can_be_undone(rule, reviewer, owner):
    reviewer.decide(reviewer.rule(OPPOSITE), "replace")
    reviewer.decide(held := reviewer.revert(rule, 1), "replace")
    assert owner.rules() == [R]
    assert reviewer.post(f"reviews/{held['review_id']}/undo")["status"] == "open"
    assert owner.rules() == [OPPOSITE]


def test_bulk_rejection_leaves_a_proposal_whose_scope_was_changed(owner, admin, page):
    held, ticked = owner.rule(FIRST), values(page.text("/reviews"), "chosen")
    admin.edit(held, tags={"skill": ["ops"]})
    assert "has been edited" in page.refused("/reviews/reject", chosen=ticked)
