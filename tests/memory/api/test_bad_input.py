import pytest

from governance.models import Agent, AuditEvent
from memory.models import Cell, Scene


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


BAD_FIELDS = [
    *(("content", value) for value in ["", " \n", "\u200b", None, 7, ["x"], "a\0b", "a\ud800", "x" * 100_001]),
    *(("confidence", value) for value in [7, -0.1, "0.5", True, float("nan"), 10**400]),
    *(("tags", value) for value in [["x"], {"colour": []}, {"skill": "x"}, {"skill": [1]}, {"skill": [" "]}]),
    ("tags", {"skill": [str(number) for number in range(101)]}),
    ("tags", {"skill": ["a\0"]}),
    *(("metadata", value) for value in [[], nested(21), {"a\0": 1}, {"a": ["\udc00"]}, {"a": float("inf")}]),
    *(("expires_at", value) for value in ["soon", 5, "0001-01-01T00:00:00+23:00", "2030-13-01T00:00:00Z"]),
    *(("paths", value) for value in ["*.py", ["!x"], ["*a*a*a*a*a*a*a*b"], ["a\\"], ["{#a,b}"], ["/"]]),
    *((name, "a\0") for name in ["scene", "reason", "session_id", "idempotency_key", "agent_id", "collection"]),
    *((name, "x" * 201) for name in ["scene", "session_id", "idempotency_key", "agent_id"]),
    *((name, {}) for name in ["scene", "agent_id", "priority", "visibility", "cell_type", "collection"]),
    ("mandatory", "yes"),
    ("collection", "diary"),
    ("priority", "urgent"),
]


def test_a_bad_field_is_named_and_nothing_is_stored(backend):
    for name, value in BAD_FIELDS:
        response = backend.send("POST", "cells", {"content": "A note", "scene": "s", name: value})
        assert response.status_code == 400, (name, value)
        assert list(response.json().get("fields", [])) == [name], (name, value)
        assert response.json()["error"].startswith(name)
    assert not Cell.objects.exists()
    assert not Scene.objects.exists()
    assert not AuditEvent.objects.filter(action__startswith="cell").exists()


def test_a_malformed_request_creates_no_agent(backend):
    backend.write(7, 400, agent_id="newcomer")
    assert not Agent.objects.exists()


def test_what_is_just_within_the_limits_is_stored(owner):
    tags = {"skill": [str(number) for number in range(100)]}
    assert owner.write("word " * 20_000, 201, tags=tags, metadata=nested(20))["metadata"] == nested(20)


@pytest.mark.parametrize("body", ["{", "[]", "null", b"\xff\xfe\xfd", "[" * 100_000, '{"a": ' + "9" * 5000 + "}"])
def test_a_body_that_is_no_json_object_is_refused(owner, body):
    response = owner.send("POST", "cells", body)
    assert response.status_code == 400
    assert response.json()["code"] == "parse_error"


def test_limits_are_named(owner):
    assert "100,000" in owner.write("x" * 100_001, 400)["error"]
    assert "500" in owner.post("cells/batch", 400, cells=[{}] * 501)["error"]
    assert "10 MB" in owner.write("x" * 11_000_000, 413)["error"]


def test_a_rule_must_reach_someone(reviewer):
    assert "visibility" in reviewer.rule(visibility="private", expect=400)["fields"]
    assert "tags" in reviewer.rule(visibility="restricted", expect=400)["fields"]


@pytest.mark.parametrize(
    "query",
    [
        {"tag": "deploy"},
        {"as_of": "x"},
        {"status": "x"},
        {"limit": "0"},
        {"cursor": "x"},
        {"scene": "\0"},
        {"collection": "x"},
    ],
)
def test_a_bad_filter_is_named(owner, query):
    assert list(owner.get("cells", 400, **query)["fields"]) == list(query)


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("recall", {}, "query"),
        ("recall", {"query": " "}, "query"),
        ("recall", {"query": "x", "top_k": 0}, "top_k"),
        ("context", {"budget": "big"}, "budget"),
        ("context", {"files": "a.py"}, "files"),
        ("context", {"text": "\ud800"}, "text"),
        ("compare", {"a": "x", "b": " "}, "b"),
    ],
)
def test_a_bad_question_is_named(owner, route, body, field):
    assert list(owner.post(route, 400, **body)["fields"]) == [field]


def test_unknown_routes_and_methods_answer_in_the_same_shape(owner):
    assert "trailing slash" in owner.get("cells/", 404)["error"]
    assert owner.get("cells/not-an-id", 404)["code"] == "not_found"
    assert owner.get("recall", 405)["code"] == "method_not_allowed"
