import json

import pytest

from governance import agents, keys
from tests.cast import Caller, Visitor, contents
from tests.memory.transfer.test_export_and_import import exported, imported

KEYED, HOSTED = ("owner", "Teammate", "crew-member"), ("hosted", "retired", "default", "stranger")


@pytest.fixture
def source(admin, owner, backend):
    """Agents with and without keys of their own, and entries for each kind of reader."""
    Caller.agent("Teammate"), keys.revoke_key(actor=admin.actor, key=Caller.agent("crew-member").key)
    admin.post("groups", name="crew", members=["crew-member"])
    owner.write("The owner's secret"), owner.write("For all", visibility="shared")
    for audience in ("teammate", "crew", "hosted"):
        owner.write(f"For {audience}", visibility="restricted", tags={"audience": [audience]})
    for name in HOSTED[:3]:
        backend.write(f"A note of {name}", agent_id=name)
    agents.update_agent(actor=admin.actor, agent=agents.find_agent("retired"), description="", is_active=False)
    return exported(admin)


def as_released(raw):
    return b"\n".join(line for line in raw.splitlines() if json.loads(line)["type"] not in ("agent", "request"))


def readable(caller, name):
    reply = caller.send("GET", "cells", query={"agent_id": name})
    return contents(reply.json()["results"]) if reply.status_code == 200 else reply.status_code


def who_reads_what(backend):
    through_backend = {name: readable(backend, name) for name in KEYED + HOSTED}
    return through_backend, {name: readable(Caller.agent(name), name) for name in KEYED}


def test_everyone_reads_after_an_import_what_they_read_before(source, backend, move):
    before = who_reads_what(backend)
    move()
    assert imported(source).problems == []
    assert who_reads_what(Caller.agent(None)) == before
    assert (before[0]["owner"], before[0]["retired"]) == (403, 403)
    assert before[0]["hosted"] == ["For all", "For hosted", "A note of hosted"]


def test_an_export_of_the_first_release_opens_nobodys_memory(source, backend, move):
    with_own_keys = who_reads_what(backend)[1]
    move()
    assert "no any-agent key can act as these" in imported(as_released(source)).notes[-1]
    through_backend, with_new_keys = who_reads_what(Caller.agent(None))
    assert {name for name, read in through_backend.items() if read != 403} == {"default", "stranger"}
    assert with_new_keys == with_own_keys


def test_an_admin_hands_imported_agents_back_to_a_backend(source, move):
    there, backend = move(), Caller.agent(None)
    imported(as_released(source))
    assert (
        Visitor(Caller.person("reviewer", "reviewer")).post("/agents/release", {"handle": "hosted"}).status_code == 403
    )
    assert Visitor(there).told("/agents/release", handle="hosted") == [
        ("success", "Any-agent keys can now act as hosted.")
    ]
    assert "A note of hosted" in readable(backend, "hosted")
    assert readable(backend, "owner") == 403


def test_a_reserved_name_travels_on(source, move):
    there = move()
    imported(as_released(source))
    records = [json.loads(line) for line in exported(there).splitlines()]
    assert {"owner", "teammate"} <= {record["name"] for record in records if record.get("own_key")}


@pytest.mark.parametrize("form", [bytes, as_released])
def test_an_agent_that_is_already_named_here_is_closed_to_the_backend_with_a_note(source, move, form):
    move()
    readable(backend := Caller.agent(None), "owner")
    assert any("owner" in note and "any-agent" in note for note in imported(form(source)).notes)
    assert readable(backend, "owner") == 403


def test_an_old_export_of_this_very_store_closes_nobody(source, backend):
    assert "any-agent" not in str(imported(as_released(source)).notes)
    assert "A note of hosted" in readable(backend, "hosted")


def test_what_was_asked_of_a_person_still_waits(admin, owner, rule, move):
    owner.propose(rule, content="Never run rm -rf anywhere", reason="Staging matters too")
    owner.propose(rule, delete=True)
    owner.post(f"cells/{owner.write('The office is in Leeds')['id']}/flags", reason="It moved")

    def queue(person):
        return [(review["kind"], review["summary"], review["reason"]) for review in person.open_reviews()]

    before, raw, there = queue(admin), exported(admin), move()
    imported(raw), imported(raw)
    assert queue(there) == before
    assert [kind for kind, _, _ in before] == ["change_request", "change_request", "flag"]
    there.decide({"review_id": there.open_reviews()[0]["id"]}, "approve")
    assert there.rules() == ["Never run rm -rf anywhere"]


def test_an_entry_that_gives_way_to_a_narrower_twin_is_reported(admin, owner, move):
    owner.write("A note", visibility="shared")
    raw, _ = exported(admin), move()
    Caller.agent("owner").write("A note")
    assert "reaches less far" in imported(raw).notes[0]


def test_a_flag_on_an_entry_that_gives_way_is_reported(admin, owner, move):
    owner.post(f"cells/{owner.write('A note')['id']}/flags", reason="It is wrong")
    raw, there = exported(admin), move()
    Caller.agent("owner").write("A note")
    assert "is dropped, since that is superseded here" in imported(raw).notes[-1]
    assert there.open_reviews() == []
