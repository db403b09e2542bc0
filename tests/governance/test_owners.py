"""Only its owners, and admins, change a rule or decide its reviews."""

import pytest

from governance import email_digest
from governance.models import Notice, Person
from governance.notices import webhooks
from memory.cells.expiry import record_expiries
from tests.cast import Caller, Visitor, amend, values, words

SIGN, DONT = "Always sign your commits", "Never sign your commits"
SHOP = {"project": ["shop"]}


@pytest.fixture
def lead(admin):
    lead = Caller.person("Lead", "reviewer")
    assert admin.name_owners("Shop", "lead")["owners"] == ["Lead"]
    return lead


@pytest.fixture
def security(store):
    return Caller.person("security", "reviewer")


@pytest.fixture
def owned(security):
    return security.rule(SIGN, {}, owners=["security"])


def test_owners_are_named_by_an_admin_or_an_owner(admin, reviewer, viewer, owner, lead):
    for caller in (reviewer, viewer, owner):
        caller.name_owners("shop", "reviewer", expect=403)
    reviewer.name_owners("blog", "reviewer", expect=403)
    assert lead.name_owners("shop", "Lead", "reviewer")["owners"] == ["Lead", "reviewer"]
    assert "viewer is none" in admin.name_owners("shop", "viewer", expect=400)["error"]
    assert admin.name_owners("shop")["owners"] == []


def test_projects_are_those_that_the_caller_can_know_of(reviewer, owner, teammate, lead):
    lead.rule(SIGN, SHOP)
    owner.write("A private note", tags={"project": ["secret/plan"]})
    names = [[project["name"] for project in who.get("projects")["results"]] for who in (reviewer, teammate)]
    assert names == [["secret/plan", "shop"], ["shop"]]
    assert (owner.get("projects/secret/plan")["rules"], teammate.get("projects/shop")["rules"]) == (0, 1)
    teammate.get("projects/secret/plan", 404)
    Caller.agent("blogger", projects=["blog"]).get("projects/shop", 404)


@pytest.mark.parametrize("by", ["project", "rule"])
def test_another_reviewer_can_only_propose(reviewer, admin, lead, by):
    rule = lead.rule(SIGN, SHOP) if by == "project" else lead.rule(SIGN, {}, owners=["Lead"])
    for refused in (
        reviewer.edit(rule, 403, priority="low"),
        reviewer.edit(rule, 403, tags={}, owners=[]),
        reviewer.delete(rule, 403),
    ):
        assert (refused["code"], "Lead" in refused["error"]) == ("not_owner", True)
    asked = reviewer.propose(rule, priority="low")
    for action in ("approve", "reject"):
        reviewer.decide(asked, action, 403)
    assert lead.decide(asked, "approve")["status"] == "approved"
    reviewer.post(f"reviews/{asked['review_id']}/undo", 403)
    reviewer.revert(rule, 1, 403)
    assert admin.delete(rule)["outcome"] == "deleted"


def test_a_rule_enters_a_project_only_with_its_owner(reviewer, lead):
    reviewer.edit(reviewer.rule("Tag releases", {}), 403, tags=SHOP)
    reviewer.edit(reviewer.write("Write in English", tags=SHOP), 403, mandatory=True)
    held = reviewer.rule(SIGN, SHOP, owners=["reviewer"])
    reviewer.decide(held, "approve", 403)
    assert lead.decide(held, "approve")["status"] == "approved"


def test_a_rules_own_owners_stand_above_its_projects(admin, lead, security):
    rule = admin.rule(SIGN, SHOP, owners=["security"])
    lead.delete(rule, 403)
    assert security.edit(rule, priority="high")["outcome"] == "updated"


@pytest.mark.parametrize("action", ["replace", "keep_both"])
def test_a_conflict_with_an_owned_rule_is_its_owners_to_settle(reviewer, security, owned, action):
    held = reviewer.rule(DONT, {})
    reviewer.decide(held, action, 403)
    assert security.decide(held, action)["status"] == "approved"


def test_an_exception_needs_an_owner_of_each_side_to_choose_the_same(owner, reviewer, lead, security, owned):
    held = owner.rule(DONT, SHOP, reason="The bot has no key.")
    reviewer.decide(held, "override", 403)
    assert lead.decide(held, "override")["awaits"] == [{"of": "the rule", "owners": ["security"]}]
    assert security.decide(held, "override", expires_at="2090-01-01T00:00Z")["status"] == "open"
    assert owner.rules(tags=SHOP) == [SIGN]
    assert lead.decide(held, "override", expires_at="2090-01-01T00:00Z")["status"] == "approved"
    assert owner.rules(tags=SHOP) == [DONT]
    assert "Granted by security and Lead" in words(Visitor(reviewer).text(f"/cells/{owned['id']}"))
    reviewer.delete(held, 403)
    assert security.delete(held)["outcome"] == "deleted"


def test_a_consent_lapses_when_the_text_is_edited(owner, lead, security, owned):
    lead.decide(held := owner.rule(DONT, SHOP, reason="Why"), "override")
    security.post(f"reviews/{held['review_id']}/amend", token=security.review(held)["token"], content=f"{DONT} here")
    assert security.decide(held, "override")["status"] == "open"


def test_an_owner_who_asks_has_agreed_already(lead, security, owned):
    held = lead.rule(DONT, SHOP, reason="Why")
    assert security.decide(held, "override")["status"] == "approved"


def test_two_owners_are_the_two_people_that_a_critical_rule_needs(owner, admin, lead, security, owned):
    security.edit(owned, priority="critical")
    amend(conflicts={"second_approver": True})
    held = owner.rule(DONT, SHOP, reason="Why")
    assert [who.decide(held, "override")["status"] for who in (lead, lead, security)] == ["open", "open", "approved"]


def test_a_flag_and_a_bulk_rejection_are_no_way_around(owner, page, reviewer, lead):
    flag = owner.post(f"cells/{lead.rule(SIGN, SHOP)['id']}/flags", reason="Wrong")
    reviewer.decide(flag, "delete", 403)
    page.refused("/reviews/reject", chosen=values(page.text("/reviews"), "chosen"))
    assert reviewer.review(flag)["status"] == "open"


def test_reviews_go_to_their_owners(owner, reviewer, admin, lead, security, owned, settings):
    settings.EMAIL_HOST = "mail.invalid"
    Person.objects.update(email="someone@example.com")
    for project in ("shop", "blog"):
        webhooks.create(actor=admin.actor, url=f"http://127.0.0.1/{project}", events=["review.opened"], project=project)
    owner.rule(DONT, SHOP), owner.rule("Tag releases", SHOP)
    assert [len(who.open_reviews(mine=True)) for who in (lead, security, reviewer)] == [2, 1, 0]
    assert {notice.webhook.project for notice in Notice.objects.all()} == {"shop"}
    email_digest.queue_digests()
    subjects = {notice.person.name: notice.body["subject"][10] for notice in Notice.objects.filter(webhook=None)}
    assert subjects == {"Lead": "2", "security": "1", "admin": "2"}
    assert "shop for every agent · to Lead, security" in words(Visitor(security).text("/reviews", status="mine"))


def test_the_editor_turns_another_reviewers_change_into_a_proposal(page, reviewer, owned):
    path = f"/cells/{owned['id']}/edit"
    assert "Propose it" in page.text(path)
    page.told(f"/cells/{owned['id']}/delete", version=1, reason="Outdated", propose="")
    assert [review["kind"] for review in reviewer.open_reviews()] == ["change_request"]


def test_a_proposal_that_lapsed_cannot_be_brought_in_by_the_owners_that_it_named(reviewer, lead):
    reviewer.rule(SIGN, SHOP, owners=["reviewer"], expires_at="2020-01-01T00:00Z")
    record_expiries()
    [lapsed] = reviewer.get("cells", status="expired")["results"]
    reviewer.edit(lapsed, 403, expires_at=None)


def test_only_the_rules_owner_undoes_the_end_of_an_exception(admin, lead, security, owned):
    admin.grant(DONT, SHOP)
    security.edit(owned, content=f"{SIGN} with GPG")
    security.decide(doubt := {"review_id": security.open_reviews()[0]["id"]}, "end")
    lead.post(f"reviews/{doubt['review_id']}/undo", 403)


def test_an_exception_that_is_changed_while_its_rule_is_away_is_one_no_more(security, owned):
    exception = security.grant(DONT, SHOP)
    security.delete(owned)
    assert security.edit(exception, tags={})["overrides"] == []
    assert security.revert(owned, 1)["outcome"] == "held"


def test_keeping_two_copies_together_elsewhere_does_not_speak_for_an_owner(reviewer, lead):
    lead.rule(SIGN, SHOP)
    copy = reviewer.rule(SIGN, {"project": ["blog"]})
    reviewer.decide(reviewer.rule(DONT, copy["tags"]), "keep_both")
    assert reviewer.rule(DONT, {})["outcome"] == "held"


def test_a_review_from_before_an_entry_became_an_owned_rule_is_the_owners(reviewer, security, owner):
    flag = owner.post(f"cells/{(note := security.write(SIGN))['id']}/flags", reason="Wrong")
    security.edit(note, mandatory=True, owners=["security"])
    reviewer.decide(flag, "delete", 403)


def test_a_replacement_inherits_the_owners(reviewer, security, owner, owned):
    reviewer.decide(held := owner.rule(DONT, {}), "reject", 403)
    security.decide(held, "replace")
    assert reviewer.read(held)["owners"] == ["security"]


@pytest.fixture
def asked(owner, owned):
    """An exception in which the judge finds no conflict."""
    return owner.rule("The bot pushes as it is", SHOP, overrides=[owned["id"]], reason="It has no key.")


@pytest.mark.parametrize("action", ["reject", "override"])
def test_only_an_owner_undoes_a_decision_on_an_exception(reviewer, security, asked, action):
    security.decide(asked, action)
    reviewer.post(f"reviews/{asked['review_id']}/undo", 403)
    assert security.post(f"reviews/{asked['review_id']}/undo", 200)["status"] == "open"


def test_an_exception_with_no_owners_is_theirs_who_granted_it(reviewer, security, asked):
    security.decide(asked, "override")
    asked = security.read(asked)
    reviewer.delete(asked, 403), reviewer.edit(asked, 403, owners=["reviewer"])
    assert security.edit(asked, priority="high")["outcome"] == "updated"


def test_an_exception_to_an_exception_is_one_to_the_rule_above(owner, admin, lead, security, owned, asked):
    admin.decide(asked, "override")
    inner = lead.rule("Scripts push freely", SHOP, paths=["**/*.py"], overrides=[asked["id"]], reason="Why")
    assert lead.decide(inner, "override")["awaits"] == [{"of": "the rule", "owners": ["security"]}]
    security.decide(inner, "override")
    assert {*lead.read(inner)["overrides"]} == {asked["id"], owned["id"]}
    security.delete(asked)
    assert "Scripts push freely" in Visitor(security).text(f"/cells/{owned['id']}")


def test_the_projects_page_says_when_no_owner_can_review(page, lead):
    Person.objects.filter(name="Lead").update(role="member")
    assert "Lead can no longer review, so only admins decide here" in words(page.text("/projects/shop"))


def test_another_reviewers_import_proposes_its_changes(admin, bring, reviewer):
    bring({"AGENTS.md": "- Write logs as JSON.\n- Tag each release.\n"})
    admin.name_owners("shop", "admin")
    assert bring({"AGENTS.md": "- Write all logs as JSON.\n- Tag each release.\n"})[1]["held"] == 1
    assert [review["kind"] for review in reviewer.open_reviews()] == ["change_request"]
