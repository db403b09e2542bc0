from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from memory.models import Cell, Collection
from tests.cast import Caller, amend, at_once


def test_there_are_23_collections(store):
    assert Collection.objects.count() == 23


def test_type_and_collection_follow_each_other(owner):
    given = [{}, {"cell_type": "observation"}, {"collection": "session"}, {"collection": "handoff"}]
    written = [owner.write(f"Note {i}", **fields) for i, fields in enumerate(given)]
    assert [(cell["collection"], cell["cell_type"]) for cell in written] == [
        ("fact", "fact"),
        ("learning", "observation"),
        ("session", "conversation"),
        ("handoff", "fact"),
    ]


def test_default_visibility(owner, reviewer):
    sharer = Caller.agent("sharer", default_visibility="shared")
    assert [caller.write("A note")["visibility"] for caller in (owner, reviewer, sharer)] == [
        "private",
        "shared",
        "shared",
    ]


def test_20_identical_writes_in_parallel_make_one_cell(owner):
    replies = at_once(*[partial(owner.write, "The cache lives for an hour")] * 20)
    assert len({reply["id"] for reply in replies}) == Cell.objects.count() == 1
    assert [reply["outcome"] for reply in replies].count("created") == 1


def test_a_duplicate_adds_no_trust_and_no_version(owner):
    first = owner.write("The cache  lives for an hour", confidence=0.5)
    again = owner.write("The cache lives for an hour\n", 200, confidence=1)
    assert (again["outcome"], again["id"], again["confidence"], again["version"]) == ("duplicate", first["id"], 0.5, 1)


@pytest.mark.parametrize(
    "difference", [{"scene": "x"}, {"collection": "decision"}, {"tags": {"project": ["a"]}}, {"content": "use UV"}]
)
def test_the_same_text_elsewhere_is_no_duplicate(owner, difference):
    owner.write("use uv")
    assert owner.post("cells", **{"content": "use uv"} | difference)["outcome"] == "created"


def test_two_agents_each_keep_the_same_text(owner, teammate):
    assert owner.write("Use uv", visibility="shared")["id"] != teammate.write("Use uv", visibility="shared")["id"]


def test_a_lapsed_or_deleted_cell_does_not_block_its_text(owner):
    lapsed = owner.write("Use uv", expires_at=(timezone.now() - timedelta(hours=1)).isoformat())
    assert "has passed" in lapsed["warnings"][0]
    second = owner.write("Use uv", 201)
    owner.delete(second)
    owner.write("Use uv", 201)
    assert list(Cell.objects.order_by("sequence").values_list("status", flat=True)) == ["expired", "deleted", "active"]


@pytest.mark.parametrize("text", ["hi", "ok thanks", "Thank you!", "..."])
def test_small_talk_is_filtered(owner, text):
    reply = owner.write(text, 200)
    assert reply["outcome"] == "filtered"
    assert reply["id"] is None
    assert Cell.objects.count() == 0


@pytest.mark.parametrize("text", ["禁用缓存", "Use uv", "8080", "no rm", "👩‍💻"])
def test_short_text_is_stored(owner, text):
    assert owner.write(text, 201)["content"] == text


def test_the_constitution_says_what_is_small_talk(owner):
    amend(noise={"words": ["servus"]})
    assert [owner.write(text)["outcome"] for text in ("Servus!", "hi")] == ["filtered", "created"]


def test_a_replay_gets_the_first_outcome_even_after_a_delete(owner):
    first = owner.write("Use uv", idempotency_key="k")
    owner.delete(owner.edit(first, content="Use pip"))
    assert owner.write("Use uv", 201, idempotency_key="k") == first
    assert owner.listed() == []


def test_a_key_is_for_one_request_of_one_owner(owner, teammate):
    owner.write("Use uv", idempotency_key="k")
    assert "idempotency_key" in owner.write("Use pip", 409, idempotency_key="k")["fields"]
    teammate.write("Use pip", 201, idempotency_key="k")


def test_edits_and_deletes_replay_too_even_at_once(owner, reviewer):
    cell = owner.write("Use uv")
    edits = at_once(*[partial(owner.edit, cell, content="Use pip", idempotency_key="e")] * 5)
    deletes = at_once(*[partial(owner.delete, cell, idempotency_key="d")] * 5)
    assert [reply["version"] for reply in edits + deletes] == [2] * 5 + [3] * 5
    assert len(reviewer.versions(cell)) == 3


def test_a_batch_answers_for_each_cell_in_order(owner):
    cells = [
        {"content": "One", "idempotency_key": "k"},
        {"content": "Bad\0"},
        {"content": "hi"},
        {"content": "One"},
        {"content": "One", "idempotency_key": "k"},
        {"content": "Two", "idempotency_key": "k"},
        {"content": "Always be kind", "mandatory": True},
        {"content": "Locked", "protected": True},
        {"content": "Not mine", "agent_id": "teammate"},
        "text",
        None,
    ]
    results = owner.post("cells/batch", cells=cells)["results"]
    assert [result.get("outcome") or result["code"] for result in results] == [
        *("created", "invalid", "filtered", "duplicate", "created", "idempotency_key_reused"),
        *("held", "locked", "wrong_agent", "invalid", "invalid"),
    ]
    assert owner.listed() == ["One"]


def test_rules_in_one_batch_are_checked_against_each_other(reviewer):
    results = reviewer.write_all(["Always use tabs", "Never use tabs"], mandatory=True)
    assert [result["outcome"] for result in results] == ["created", "held"]


def test_a_rule_that_names_no_collection_is_filed_as_one(owner):
    assert owner.write("Sign your commits", mandatory=True)["cell_type"] == "constraint"
    assert owner.write("Sign your commits", mandatory=True, cell_type="fact")["collection"] == "fact"
