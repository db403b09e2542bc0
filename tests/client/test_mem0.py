"""Importing what Mem0's get_all returns. The records have the form that mem0ai 2.2.1 gives."""

import json

import pytest

from openmemo import Memory
from openmemo.mem0 import import_memories
from tests.live import command, json_from


def record(number, text, month, **more):
    when = f"2025-{month:02}-01T09:30:00.123456-08:00"
    plain = {"id": f"6f1c0a52-0000-4000-8000-{number:012}", "memory": text, "hash": "0" * 32, "metadata": None}
    return plain | {"created_at": when, "updated_at": when, "user_id": "zoe"} | more


RECORDS = [
    record(1, "Moved to Ghent", 6, metadata={"source": "chat"}, run_id="ticket-7"),
    record(2, "Lives in Porto", 1, updated_at=None),
    record(3, "Lives in Oslo", 2, user_id="max", agent_id="concierge"),
]


@pytest.fixture
def desk(live, backend):
    return Memory(api_key=backend.secret, agent_id="desk")


def test_users_dates_and_metadata_come_along_and_twice_makes_no_copies(desk, work, reviewer):
    assert import_memories(desk, {"results": RECORDS}).counts == {"created": 3}
    work()
    assert import_memories(desk, [{"results": RECORDS[:2]}, {"results": RECORDS[2:]}]).counts == {"present": 3}
    porto, ghent = reviewer.get("end-users/zoe")["cells"]
    assert (porto["observed_at"], porto["ended_at"]) == ("2025-01-01T17:30:00.123456Z", ghent["observed_at"])
    assert (ghent["scene"], ghent["metadata"]["source"], ghent["metadata"]["mem0"]["id"]) == (
        "ticket-7",
        "chat",
        RECORDS[0]["id"],
    )


def test_what_changed_there_is_edited_here_once(desk):
    import_memories(desk, RECORDS)
    changed = [record(3, "Lives in Bergen", 9, user_id="max")]
    assert import_memories(desk, changed).counts == {"updated": 1}
    [cell] = desk.list(user_id="max")
    desk.update(cell["id"], "Lives in central Bergen", user_id="max")
    assert import_memories(desk, changed).counts == {"present": 1}
    assert [cell["content"] for cell in desk.list(user_id="max")] == ["Lives in central Bergen"]


def test_someone_who_was_erased_is_not_imported_again(desk, admin):
    import_memories(desk, RECORDS)
    admin.call("DELETE", "end-users/zoe", None, None, 200)
    assert import_memories(desk, RECORDS).counts == {"erased": 2, "present": 1}
    assert [row["user_id"] for row in admin.get("end-users")["results"]] == ["max"]


def test_the_command_names_what_it_cannot_take(live, backend, laptop, monkeypatch, reviewer):
    monkeypatch.setenv("OPENMEMO_API_KEY", backend.secret)
    bad = [{"id": "x"}, record(4, "Likes tea", 1, created_at="soon"), record(5, "Likes jam", 1, user_id="a\nb")]
    (laptop / "all.json").write_text(json.dumps({"results": RECORDS * 2 + bad}), encoding="utf-16")
    done = json_from("import-mem0", "all.json", status=1)
    assert done["counts"] == {"created": 3}
    assert [
        word in problem for word, problem in zip(["`memory`", "created_at", "user_id"], done["problems"], strict=True)
    ] == [True] * 3
    assert reviewer.get("end-users/max")["cells"][0]["metadata"]["mem0"]["agent_id"] == "concierge"
    (laptop / "all.json").write_text(str({"results": RECORDS}))
    assert "not JSON" in command("import-mem0", "all.json", status=1).stderr
