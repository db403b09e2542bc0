"""A member reads what is shared and what is their agents', and proposes."""

import re

import pytest

from governance import keys, people
from governance.actors import Actor
from tests.cast import Caller, Visitor, words


@pytest.fixture
def laptop(member):
    return member.enrol("laptop")


def test_they_read_shared_entries_and_their_own_agents(member, laptop, owner):
    laptop.write("My port is 80")
    hidden = owner.write("Their port is 90")
    owner.write("The shared port is 70", visibility="shared")
    owner.write("The port for you is 60", visibility="restricted", tags={"audience": ["laptop"]})
    expected = ["My port is 80", "The shared port is 70", "The port for you is 60"]
    assert member.listed(status="all") == expected
    assert sorted(member.recalled("port")) == sorted(expected)
    assert member.get("stats")["cells"] == 3
    member.read(hidden, 404)
    assert member.listed(agent_id="laptop") == expected
    member.get("cells", 403, agent_id="owner")


def test_whatever_they_write_waits_for_a_reviewer(member, reviewer, owner, rule):
    asked = [
        member.write("The office is closed"),
        member.rule("Write in English", {}),
        member.propose(rule, priority="low"),
    ]
    assert [reply["outcome"] for reply in asked] == ["held"] * 3
    member.edit(rule, 403, priority="low"), member.delete(rule, 403), member.decide(asked[0], "approve", 403, token="x")
    reviewer.decide(asked[0], "approve")
    assert "The office is closed" in owner.listed()


def test_they_see_what_came_of_their_own_proposals_and_no_others(member, laptop, owner, reviewer):
    theirs, own = owner.rule("Tag releases", {}), laptop.rule("Write in English", {})
    reviewer.decide(own, "reject", note="We write in French.")
    assert [review["id"] for review in member.get("reviews")["results"]] == [own["review_id"]]
    page = Visitor(member)
    assert "We write in French." in page.text(f"/reviews/{own['review_id']}")
    assert page.get(f"/reviews/{theirs['review_id']}").status_code == 404


def test_every_link_on_their_pages_leads_somewhere_that_they_may_go(store, demo):
    key, secret = keys.create_key(actor=Actor.operator(), person=people.find_person("shop-engineer"))
    page, waiting, seen = Visitor(Caller(secret, key)), ["/", "/search?q=deploy"], set()
    for path in waiting:
        for link in re.findall(r'<a [^>]*href="(/[^"#]*)', page.text(path.replace("&amp;", "&")).replace("\n", " ")):
            # One of each kind of address, but every rule's page.
            if (kind := re.sub(r"=[^&]*|(?<=/)[0-9a-f-]{36}(?=/)", "", link)) not in seen:
                seen.add(kind)
                waiting.append(link)
    assert {"/projects/billing", "/connect", "/reviews", "/violations"} <= seen


def test_an_invitation_is_for_a_member_unless_it_says_otherwise(admin):
    assert '<option value="member" selected>' in Visitor(admin).text("/people")


def test_their_pages_count_nothing_of_others(member, owner, rule):
    owner.rule("Tag releases", {"project": ["shop"]}), owner.rules()
    page = Visitor(member)
    assert "0 of your proposals waiting" in words(page.text("/"))
    assert "delivered" not in page.text("/rules", sort="deliveries")
    assert "No projects yet" in page.text("/projects")
