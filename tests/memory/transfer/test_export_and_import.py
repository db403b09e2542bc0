import io
import json

from governance.actors import Actor
from memory.models import Cell
from memory.transfer.imports import import_file
from tests.cast import OPPOSITE, Caller, R, amend
from tests.memory.safety.test_encryption_and_erasure import switch


def exported(admin):
    return b"".join(admin.send("GET", "export").streaming_content)


def imported(raw, **options):
    return import_file(actor=Actor.operator(), file=io.BytesIO(raw), **options)


def test_everything_arrives_as_it_was_and_a_second_import_adds_nothing(demo, admin, move, faults):
    amend(recall={"budget": 100})
    raw, waiting = exported(admin), Cell.objects.filter(status__in=["held", "quarantined"]).count()
    there = move()
    assert imported(raw, dry_run=True).problems == []
    assert Cell.objects.count() == 0
    assert imported(raw).notes == []
    # Sorted, because rules are added last.
    for again, first in zip(sorted(exported(there).splitlines()[1:]), sorted(raw.splitlines()[1:]), strict=True):
        assert json.loads(again) == json.loads(first)
    assert imported(raw).new_lines == set()
    assert faults() == []
    reviews = [there.review({"review_id": review["id"]}) for review in there.open_reviews()]
    asked = raw.count(b'{"type": "request"')
    assert len([review for review in reviews if "belief" not in review["kind"]]) == waiting + asked > waiting > 0
    assert "warm up" in Caller.agent("deploy-bot").recalled("search cache")[0]
    assert Caller.person("platform-lead", "reviewer").listed()


def test_stored_cells_are_recognised_in_every_batch_of_lines(admin, owner, monkeypatch):
    monkeypatch.setattr("memory.transfer.imports.AT_ONCE", 3)
    owner.write_all([f"Note {number}" for number in range(10)])
    assert imported(exported(admin)).counts["cell"] == {"present": 10}


def test_a_rule_is_checked_and_a_twin_is_not_doubled(admin, owner, rule, move):
    owner.write("A note")
    raw, there = exported(admin), move()
    there.rule(OPPOSITE)
    (agent := Caller.agent("owner")).write("A note")
    assert len(imported(raw).notes) == 2
    assert agent.rules() == [OPPOSITE]
    assert agent.listed() == [OPPOSITE, "A note"]
    assert imported(raw).new_lines == set()
    there.decide({"review_id": there.open_reviews()[0]["id"]}, "replace")
    assert agent.rules() == [R]


def test_each_bad_line_is_reported_by_number_and_nothing_is_added(admin, owner, move):
    owner.write_all(["One note", "Two notes", "Three notes"])
    lines = exported(admin).splitlines()
    move()
    third = json.loads(lines[-2])
    third["versions"][0]["confidence"] = 7
    broken = [*lines[:-4], b"{not json", lines[-3].replace(b"Two", b"\\u0000"), json.dumps(third).encode(), b"[]"]
    problems = imported(b"\n".join(broken)).problems
    assert [number - len(lines) for number, _ in problems] == [-3, -2, -1, 0, 0]
    assert "confidence" in problems[2][1]
    assert "cut short" in problems[4][1]
    assert Cell.objects.count() == 0


def test_a_bad_header_is_explained(admin):
    lines = exported(admin).splitlines()
    for first, cause in [
        (lines[0].replace(b'"version": 1', b'"version": 2'), "version 2,"),
        (lines[0].replace(b'"version": 1', b'"version": "1"'), 'version "1",'),
        (b'{"memory": "Likes tea"}', "not the header of an OpenMemo export"),
        (b"", "is empty"),
    ]:
        assert cause in imported(first).problems[0][1]


def test_an_export_with_a_bom_and_crlf_is_read(admin, owner, move):
    owner.write_all(["One note", "Two notes", "Three notes"])
    lines = exported(admin).splitlines()
    move()
    assert imported(b"\xef\xbb\xbf" + b"\r\n".join(lines)).counts["cell"] == {"added": 3}


def test_what_was_encrypted_is_not_stored_plain_by_accident(admin, owner, keys, move, dump):
    switch("fact")
    owner.write("The quokka lives here")
    raw, there = exported(admin), move()
    assert "encryption enable fact" in imported(raw).problems[0][1]
    switch("fact")
    imported(raw)
    assert there.recalled("quokka") == ["The quokka lives here"]
    assert "quokka" not in dump()


def test_only_admins_export(reviewer):
    reviewer.get("export", 403)


def test_a_later_export_is_checked_against_what_an_earlier_one_left(admin, reviewer, rule, move):
    first = exported(admin)
    reviewer.decide(reviewer.rule(OPPOSITE), "replace")
    second, there = exported(admin), move()
    imported(first)
    imported(second)
    assert there.rules() == [R]
    assert len(there.open_reviews()) == 1


def test_end_users_stay_apart_and_ended_facts_stay_ended(admin, owner, work, move):
    for user in ("zoe", "max"):
        owner.write("Lives in Porto.", user_id=user, observed_at="2025-01-01T00:00Z")
    owner.write("Moved to Ghent.", user_id="zoe"), work()
    raw, there = exported(admin), move()
    assert imported(raw).problems == []
    assert [there.listed(user_id=user) for user in ("zoe", "max")] == [["Moved to Ghent."], ["Lives in Porto."]]
    assert there.recalled("Where did she live before?", user_id="zoe")[0] == "Lives in Porto."
