from functools import partial

from tests.cast import DEPLOY, at_once, contents


def test_the_second_of_two_edits_from_one_version_is_refused(owner):
    cell = owner.write("Port 8080")
    edit = partial(owner.send, "PATCH", f"cells/{cell['id']}")
    replies = at_once(*(partial(edit, {"version": 1, "content": f"Port {port}"}) for port in (1, 2)))
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert owner.edit(cell, 409, content="Port 3")["code"] == "stale"


def test_an_edit_of_the_text_keeps_tags_and_flags_and_redoes_hash_and_index(reviewer, owner, without):
    without("embedder")
    cell = reviewer.rule("Ship with zeppelins", priority="high", metadata={"a": 1}, scene="ops")
    edited = reviewer.edit(cell, content="Ship with submarines")
    kept = ("tags", "mandatory", "priority", "metadata", "scene", "collection", "visibility", "observed_at")
    assert [edited[name] for name in kept] == [cell[name] for name in kept]
    assert edited["content_hash"] != cell["content_hash"]
    assert owner.recalled("zeppelins") == []
    assert owner.recalled("submarine") == ["Ship with submarines"]


def test_tags_are_replaced_as_a_whole(owner):
    assert owner.edit(owner.write("Note", tags={"project": ["a"]}), tags=DEPLOY)["tags"] == DEPLOY


def test_an_edit_that_changes_nothing_adds_no_version(owner):
    cell = owner.write("Note", metadata={"on": 1})
    assert owner.edit(cell, content="Note")["version"] == 1
    assert owner.edit(cell, metadata={"on": True})["version"] == 2


def test_an_edit_into_a_duplicate_is_refused(owner):
    owner.write("One")
    assert owner.edit(owner.write("Two"), 409, content="One")["code"] == "duplicate"


def test_a_protected_entry_changes_only_with_a_reason(reviewer):
    cell = reviewer.write("Invoices are kept ten years", protected=True)
    assert "reason" in reviewer.edit(cell, 400, protected=False)["fields"]
    reviewer.delete(cell, 400)
    reviewer.delete(reviewer.edit(cell, content="Invoices are kept eight years", reason="New law"), reason="Moved")


def test_delete_and_revert_keep_every_earlier_version(owner, reviewer):
    cell = owner.write("One", session_id="run-7")
    owner.delete(owner.edit(cell, content="Two", reason="Better"))
    assert owner.listed() == owner.recalled("Two") == owner.post("context")["memories"] == []
    owner.read(cell, 404)
    owner.get(f"cells/{cell['id']}/versions", 404)
    reviewer.edit(reviewer.read(cell), 409, content="Three")
    reviewer.revert(cell, 1)
    assert [
        (v["version"], v["content"], v["change"], v["actor"], v["session_id"]) for v in reviewer.versions(cell)
    ] == [
        (1, "One", "created", "owner", "run-7"),
        (2, "Two", "edited", "owner", None),
        (3, "Two", "deleted", "owner", None),
        (4, "One", "reverted", "reviewer", None),
    ]
    assert contents(owner.versions(cell)) == ["One", "Two", "One"]
