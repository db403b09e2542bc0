"""The routes of the openmemo 0.19 client."""

import pytest
from django.test import Client

from tests.cast import R


def write(caller, content, **fields):
    return caller.post("/memory/write", 201, content=content, **fields)["memory_id"]


def test_a_write_keeps_its_type_and_confidence(backend):
    as_agent = {"agent_id": "team/a", "conversation_id": "ignored"}
    memory = write(backend, "User prefers PostgreSQL", scene="db", type="preference", confidence=0.9, **as_agent)
    cell = backend.get(f"cells/{memory}", agent_id="team/a")
    assert (cell["cell_type"], cell["confidence"], cell["visibility"]) == ("preference", 0.9, "private")


def test_small_talk_gets_an_empty_id(backend):
    assert write(backend, "ok thanks") == ""


def test_a_search_finds_only_the_named_agents_memories(backend):
    as_agent = {"agent_id": "team/a", "conversation_id": "ignored"}
    memory = write(backend, "User prefers PostgreSQL", scene="db", type="preference", confidence=0.9, **as_agent)
    [hit] = backend.post("/memory/search", query="postgresql", **as_agent)["results"]
    assert (hit["cell_id"], hit["content"]) == (memory, "User prefers PostgreSQL")
    assert backend.post("/memory/search", query="postgresql")["results"] == []


def test_a_delete_takes_a_memory_and_its_scene_away(backend):
    as_agent = {"agent_id": "team/a", "conversation_id": "ignored"}
    memory = write(backend, "User prefers PostgreSQL", scene="db", type="preference", confidence=0.9, **as_agent)
    assert backend.get("/memory/scenes", agent_id="team/a") == {"scenes": ["db"]}
    assert backend.send("DELETE", f"/memory/{memory}").json() == {"deleted": True}
    assert backend.get("/memory/scenes", agent_id="team/a") == {"scenes": []}


def test_a_delete_finds_no_other_agents_memory(backend, owner):
    as_agent = {"agent_id": "team/a", "conversation_id": "ignored"}
    memory = write(backend, "User prefers PostgreSQL", scene="db", type="preference", confidence=0.9, **as_agent)
    assert backend.send("DELETE", f"/memory/{memory}", query={"agent_id": "other"}).status_code == 404
    assert backend.send("DELETE", f"/memory/{write(owner, 'Mine alone')}").status_code == 404
    assert backend.send("DELETE", "/memory/nonsense").json()["error"] == "There is no such cell."
    assert backend.get("/memory/scenes", agent_id="team/a") == {"scenes": ["db"]}


def test_the_routes_need_a_key(store):
    assert Client().get("/memory/scenes").status_code == 401


@pytest.mark.parametrize(("scope", "seen"), [("private", 0), ("conversation", 0), ("shared", 1), ("team", 1)])
def test_scopes(owner, teammate, scope, seen):
    write(owner, "Backups run nightly", scope=scope)
    assert len(teammate.post("/memory/search", query="backups")["results"]) == seen


def test_rules_come_first_and_beyond_the_limit(rule, owner):
    notes = [f"Deploy number {number} went well" for number in range(8)]
    for note in notes:
        write(owner, note)
    kv = owner.post("/memory/recall", query="deploy")["context"]
    assert kv[0] == R
    assert len(kv) == 6
    assert set(kv[1:]) < set(notes)
    assert owner.post("/memory/recall", query="deploy", budget=1)["context"] == [R]
    raw = owner.post("/memory/recall", query="deploy", mode="raw", top_k=1)["context"]
    assert [entry["source"] for entry in raw] == ["rule", "memory"]
    assert owner.post("/agent/context", query="deploy")["memory_context"] == kv[:4]


def test_a_story_gives_rules_first_and_then_memories_in_order(rule, owner):
    notes = [f"Deploy number {number} went well" for number in range(8)]
    ids = [write(owner, note) for note in notes]
    story = owner.post("/memory/recall", query="deploy", mode="narrative", limit=8)
    assert story["sources"] == [rule["id"], *ids]
    assert story["memory_story"].index(R) < story["memory_story"].index(notes[0])
    assert owner.post("/memory/reconstruct", query="deploy number", max_sources=8)["sources"] == ids


def test_maintenance_touches_only_the_callers_own_cells(owner, teammate):
    texts = ["The office opens at nine", "The office opens at nine o'clock", "The office opens at ten"]
    owner.write_all(texts, visibility="shared")
    teammate.write_all(texts)
    for caller in (owner, teammate):
        caller.write("The lobby is closed", expires_at="2020-01-01T00:00:00Z")
    assert owner.post("/api/maintain") == {"operation": "cleanup", "total_cells": 3, "expired": 1}
    assert owner.post("/memory/governance", operation="dedupe") == {
        "operation": "dedupe",
        "total_cells": 2,
        "merged": 1,
    }
    assert teammate.listed() == [texts[0], texts[2], *texts]


def test_an_unknown_maintenance_operation_is_refused(owner):
    assert "operation" in owner.post("/api/maintain", 400, operation="purge")["fields"]


def test_stats_count_only_what_the_caller_may_see(owner, teammate):
    owner.write("Backups run nightly", scene="ops", tags={"skill": ["backup"]})
    teammate.write("A private note", scene="secret", tags={"skill": ["spying"]})
    counts = {"notes": 1, "cells": 1, "scenes": 1, "skills": 1, "stages": {"exploration": 1}, "unresolved_conflicts": 0}
    assert owner.get("/api/stats") == counts | {"collections": {"fact": 1}, "open_reviews": 0, "rules": 0}


def test_the_constitution_gives_the_order_of_types(owner):
    assert owner.get("/constitution")["memory_priority"][0] == "decision"
