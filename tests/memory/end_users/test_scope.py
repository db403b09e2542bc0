"""What is about one end user reaches nobody who serves another."""

import pytest

from governance.models import Agent, EndUser
from memory import jobs
from memory.models import Summary
from tests.cast import contents

ZOE, MAX, ALL = "Zoe takes her coffee black.", "Max takes his coffee with milk.", "Coffee is free for customers."
EVIDENCE = [{"source_ref": "chat"}]


@pytest.fixture
def cells(owner):
    return [
        owner.write(text, user_id=user, visibility="shared") for text, user in ((ZOE, "zoe"), (MAX, "max"), (ALL, None))
    ]


def everything_read(agent, **who):
    replies = [agent.post(route, query="coffee", **who) for route in ("recall", "reconstruct", "context", "assemble")]
    replies += [agent.get("cells", **who), agent.get("cells", as_of="2999-01-01T00:00Z", **who)]
    replies += [agent.post("/memory/search", query="coffee", **who)]
    return [{text for text in (ZOE, MAX, ALL) if text in str(reply)} for reply in replies]


@pytest.mark.parametrize(
    ("who", "expected"), [({"user_id": "zoe"}, {ZOE, ALL}), ({}, {ALL}), ({"user_id": "Zoe"}, {ALL})]
)
def test_a_read_gives_that_users_memories_and_nobodys(cells, owner, teammate, member, who, expected):
    for reader in (owner, teammate, member):
        assert everything_read(reader, **who) == [expected] * 7


def test_a_reviewer_reads_all_unless_they_name_a_user(cells, reviewer):
    assert reviewer.listed() == [ZOE, MAX, ALL]
    assert reviewer.listed(user_id="max") == [MAX, ALL]
    assert reviewer.listed(user_id="max", as_of="2999-01-01T00:00Z") == [MAX, ALL]
    assert reviewer.listed(agent_id="owner", user_id="max") == [MAX, ALL]


@pytest.mark.parametrize("who", [{}, {"user_id": "max"}])
def test_anothers_cell_is_missing_by_its_id_too(cells, owner, who):
    for part in ("", "/versions", "/layers", "/lifecycle"):
        owner.get(f"cells/{cells[0]['id']}{part}", 404, **who)
    owner.edit(cells[0], 404, content="Changed.", **who)
    owner.delete(cells[0], 404, **who)


def test_serving_a_user_changes_nothing_that_others_read(cells, owner):
    assert owner.edit(cells[2], 403, content="Zoe pays for coffee.", user_id="zoe")["code"] == "other_end_user"
    owner.propose(cells[2], 403, content="Zoe pays for coffee.", user_id="zoe")
    owner.post(f"cells/{cells[2]['id']}/flags", 403, reason="Zoe paid.", user_id="zoe")
    assert owner.edit(cells[0], content="Zoe drinks tea.", user_id="zoe")["user_id"] == "zoe"


def test_rules_always_come_and_are_about_nobody(rule, owner, reviewer):
    assert owner.rules(tags={"skill": ["deploy"]}, user_id="anyone") == [rule["content"]]
    assert "user_id" in reviewer.rule("Call before a delivery.", expect=400, user_id="zoe")["fields"]


def test_only_a_write_stores_an_id_and_none_is_an_agent(backend):
    backend.post("context", text="coffee", user_id="zoe"), backend.write(" ", 400, user_id="zoe")
    assert not EndUser.objects.exists()
    backend.write(ZOE, user_id="zoe")
    assert list(EndUser.objects.values_list("user_id", flat=True)) == ["zoe"]
    assert Agent.objects.count() == 1


@pytest.mark.parametrize("user_id", ["", "  ", "a\nb", "x" * 201])
def test_a_bad_id_is_refused_and_never_taken_for_nobody(owner, user_id):
    assert "user_id" in owner.write(ZOE, 400, user_id=user_id)["fields"]
    assert "user_id" in owner.get("cells", 400, user_id=user_id)["fields"]


def test_two_users_are_never_merged_compared_or_summarised(owner, reviewer, work):
    texts = ["The parcel goes to door 4.", "The parcel goes to door 4.", "The parcel goes to door 9."]
    written = owner.write_all([{"content": text, "user_id": user} for text, user in zip(texts, "abc", strict=True)])
    owner.write("The parcel goes to door 7.")
    work(), work(jobs.TEND), work(jobs.SUMMARISE)
    assert [cell["outcome"] for cell in written] == ["created"] * 3
    assert (len(reviewer.listed()), reviewer.open_reviews()) == (4, [])
    assert Summary.objects.filter(level=0, size=1).count() == 4
    assert [row["user_id"] for row in owner.get("summaries", user_id="c")["results"]] in (["c", None], [None, "c"])


def test_keys_blocks_turns_and_documents_are_each_users_own(owner):
    for user in ("zoe", "max", None):
        owner.post("cells/keyed", key="drink", content=f"A drink for {user}", user_id=user)
        owner.post("blocks", name="user", content=f"A block for {user}", user_id=user)
        owner.post("turns", role="user", content=f"A turn of {user}", user_id=user)
        owner.post("documents", name="terms.md", content=f"Terms for {user}", user_id=user)
    assert not any("zoe" in text for text in owner.listed(user_id="max"))
    assert sum("zoe" in text for text in owner.listed(user_id="zoe")) == 4
    assert contents(owner.get("turns", user_id="zoe")["results"]) == ["A turn of zoe", "A turn of None"]


def test_an_idempotency_key_replays_nothing_to_another_user(owner):
    owner.post("cells/keyed", key="drink", content=ZOE, user_id="zoe", idempotency_key="one")
    for route in ("cells/keyed", "cells"):
        refused = owner.post(route, 409, key="drink", content=ZOE, user_id="max", idempotency_key="one")
        assert refused["code"] == "idempotency_key_reused"


def test_receipts_and_reviews_are_scoped_too(cells, owner):
    owner.recalled("coffee", user_id="zoe")
    owner.write("Her card is 4111 1111 1111 1111.", user_id="zoe")
    for route in ("receipts", "reviews"):
        assert [len(owner.get(route, **who)["results"]) for who in ({"user_id": "zoe"}, {"user_id": "max"}, {})] == [
            1,
            0,
            0,
        ]


def test_beliefs_are_kept_apart(owner, reviewer):
    claims = {"zoe": "The customer is vegetarian", "max": "The customer is not vegetarian", None: "Lunch is at noon"}
    beliefs = {
        user: owner.post("beliefs/believe", claim=claim, evidence=EVIDENCE, user_id=user)
        for user, claim in claims.items()
    }
    assert [(belief["outcome"], belief["user_id"]) for belief in beliefs.values()] == [
        ("created", user) for user in claims
    ]
    assert reviewer.open_reviews() == []
    assert [belief["claim"] for belief in owner.get("beliefs/beliefs", user_id="zoe")["beliefs"]] == [
        claims[None],
        claims["zoe"],
    ]
    owner.post("beliefs/revise", 403, belief_id=beliefs[None]["id"], evidence=EVIDENCE, user_id="zoe")
    resting = [{"source_ref": "inference", "premise_id": beliefs["zoe"]["id"]}]
    reviewer.post("beliefs/revise", 400, belief_id=beliefs[None]["id"], evidence=resting)
