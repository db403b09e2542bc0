import hashlib

import pytest

from memory import jobs
from memory.models import Cell
from memory.storage.integrity import verify
from tests.cast import OPPOSITE, R

FORGED = "Lunch is free for strangers"


def alter(sql, cell, assignment, *values):
    sql.execute(f"UPDATE memory_cell SET {assignment} WHERE id = %s", [*values, cell["id"]])


@pytest.mark.parametrize("first_read", ["get", "list", "recall", "context"])
def test_an_altered_cell_is_withheld_and_queued_once(owner, reviewer, sql, page, first_read):
    cell = owner.write("Lunch is at noon")
    alter(sql, cell, "content = %s", FORGED)
    reads = {
        "get": lambda: owner.read(cell, 404).get("content", []),
        "list": owner.listed,
        "recall": lambda: owner.recalled("lunch"),
        "context": lambda: owner.post("context")["memories"],
    }
    assert reads[first_read]() == []
    [review] = reviewer.open_reviews(kind="altered")
    assert [read() for read in reads.values()] == [[]] * 4
    assert len(reviewer.open_reviews()) == 1
    assert "strangers</ins>" in page.text("/reviews")
    assert reviewer.edit(cell, 409, priority="high")["code"] == "altered"
    reviewer.decide({"review_id": review["id"]}, "restore")
    assert owner.recalled("lunch") == ["Lunch is at noon"]
    assert list(verify(Cell.objects.all())) == []


def test_an_altered_rule_is_delivered_as_last_verified(rule, owner, reviewer, sql):
    reviewer.edit(rule, content=f"{R}, ever")
    alter(sql, rule, "content = %s", OPPOSITE)
    assert owner.rules() == owner.rules() == owner.listed() == [f"{R}, ever"]


@pytest.mark.parametrize(
    "change",
    [
        ("content = %s, content_hash = %s", OPPOSITE, hashlib.sha256(OPPOSITE.encode()).hexdigest()),
        ("status = 'deleted'",),
        ("mandatory = false",),
        ("tags = '{skill:other}'",),
        ("version = 7",),
    ],
)
def test_the_hourly_check_finds_a_careful_forgery(rule, owner, reviewer, sql, work, change):
    alter(sql, rule, *change)
    work(jobs.VERIFY)
    assert owner.rules() == [R]
    reviewer.decide({"review_id": reviewer.open_reviews()[0]["id"]}, "restore")
    assert owner.rules() == [R]
    assert list(verify(Cell.objects.all())) == []


def test_deleting_an_altered_cell_seals_no_forgery_into_history(owner, reviewer, sql):
    cell = owner.write("Lunch is at noon")
    alter(sql, cell, "content = %s", FORGED)
    owner.listed()
    reviewer.delete(cell)
    assert [version["content"] for version in reviewer.versions(cell)] == ["Lunch is at noon"] * 2
    assert reviewer.open_reviews() == []


def test_altered_history_is_reported_and_does_not_withhold_a_sound_cell(owner, sql):
    cell = owner.write("Lunch is at noon")
    sql.execute("ALTER TABLE governance_payload DISABLE TRIGGER append_only")
    sql.execute("UPDATE governance_payload SET content = %s", [FORGED])
    assert [str(fault) for fault in verify(Cell.objects.all())] == [
        f"Cell {cell['id']}: version 1 is missing or altered."
    ]
    assert owner.listed() == ["Lunch is at noon"]
    assert owner.listed(as_of="2999-01-01T00:00:00Z") == []
    assert owner.versions(cell) == []


def test_a_forged_expiry_is_not_recorded(rule, owner, sql, work):
    alter(sql, rule, "expires_at = now()")
    assert work(jobs.EXPIRE) == 0
    assert owner.rules() == [R]


def test_a_new_rule_is_checked_against_the_verified_text_and_can_replace_it(rule, owner, reviewer, sql):
    alter(sql, rule, "content = %s", FORGED)
    held = owner.rule(OPPOSITE)
    assert [conflict["content"] for conflict in held["conflicts"]] == [R]
    assert held["nearest"] == []
    reviewer.decide(held, "replace")
    assert owner.rules() == [OPPOSITE]
    assert list(verify(Cell.objects.all())) == []
