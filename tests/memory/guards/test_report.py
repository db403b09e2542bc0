import csv
import io

import pytest

from tests.cast import Caller, amend, words


@pytest.fixture
def rows(page):
    def download(record, **query):
        reply = page.get("/report", query_params={"csv": 1, "project": "shop"} | query)
        text = b"".join(reply.streaming_content).decode("utf-8-sig")
        return [row for row in csv.DictReader(io.StringIO(text)) if row["record"] == record]

    return download


def test_it_has_each_wording_that_was_in_force_and_who_approved_it(rows, guarded, owner, reviewer, admin):
    admin.decide(owner.rule("Write in English", {}), "approve")
    reviewer.rule("Keep posts short", {"project": ["blog"]})
    owner.rule("Answer within a day", {})
    admin.edit(reviewer.edit(guarded, confidence=0.5), content="Never destroy a stack")
    assert [(row["rule"], row["approved_by"], row["proposed_by"], bool(row["until"])) for row in rows("rule")] == [
        ("Never run terraform destroy", "reviewer", "", True),
        ("Never destroy a stack", "admin", "", False),
        ("Write in English", "admin", "owner", False),
    ]
    assert rows("rule", since="2020-01-01", until="2020-12-31") == []


def test_it_counts_only_the_deliveries_in_that_project(rows, reviewer, owner, teammate):
    reviewer.rule("Write in English", {})
    for agent, project in ((owner, "shop"), (owner, "shop"), (teammate, "blog")):
        agent.rules(tags={"project": [project]})
    assert [(row["agent"], row["count"]) for row in rows("delivery")] == [("owner", "2")]


def test_it_tells_what_was_stopped_and_who_allowed_what(rows, report, ask, use, reviewer, page):
    report("=HYPERLINK(1)")
    reviewer.decide(ask(), "allow")
    report(outcome="allowed", exception_id=(used := use())["review_id"], id=used["id"])
    assert [(row["detail"], row["outcome"], row["approved_by"]) for row in rows("violation")] == [
        ("'=HYPERLINK(1)", "denied", ""),
        ("terraform destroy", "denied", ""),
        ("terraform destroy", "allowed", "reviewer"),
    ]
    assert [(row["outcome"], row["reason"]) for row in rows("exception")] == [("used", "It is half made")]
    assert rows("violation", project="blog") + rows("exception", project="blog") == []
    assert "2 calls stopped" in words(page.text("/report", project="Shop"))


def test_it_says_when_its_period_reaches_past_what_is_kept(guarded, rows):
    assert [row["detail"].split()[0] for row in rows("note", since="2020-01-01")] == ["Deliveries", "Violations"]


def test_it_does_not_name_someone_who_endorsed_an_earlier_wording(rows, owner, reviewer, admin):
    amend(conflicts={"second_approver": True})
    reviewer.decide(held := owner.rule("Never deploy on Fridays", {}, priority="critical"), "approve")
    admin.post(f"reviews/{held['review_id']}/amend", token=admin.review(held)["token"], content="Never deploy")
    Caller.person("third", "reviewer").decide(held, "approve")
    assert [row["approved_by"] for row in rows("rule")] == ["third"]


def test_a_misspelt_project_is_no_clean_audit(guarded, page):
    assert "No entry or call names this project" in page.text("/report", project="shopp")
