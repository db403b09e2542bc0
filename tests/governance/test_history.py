import psycopg
import pytest
from django.apps import apps

from governance.history import first_broken_link
from governance.models import AuditEvent, ConstitutionVersion, Payload, Review, Version
from memory.storage.reads import all_versions

HISTORY = [AuditEvent, ConstitutionVersion, Payload, *(m for m in apps.get_models() if issubclass(m, Version))]


@pytest.fixture
def cell(owner):
    awkward = {"confidence": 1, "importance": -0.0, "observed_at": "2020-01-01T09:00:00+09:00"}
    first = owner.write("One", metadata={"n": 1e22, "é": [1.0]}, tags={"skill": ["b", "a"]}, scene="s", **awkward)
    return owner.edit(owner.edit(first, content="Two"), content="Three")


def broken_at():
    return first_broken_link(all_versions().order_by("number"))


@pytest.mark.parametrize("model", HISTORY)
def test_the_database_refuses_to_change_history(cell, sql, model):
    for statement in ("UPDATE {} SET created_at = now()", "DELETE FROM {}", "TRUNCATE {} CASCADE"):
        with pytest.raises(psycopg.errors.RaiseException, match="History is never rewritten"):
            sql.execute(statement.format(model._meta.db_table))


def test_each_version_is_chained_to_the_last(cell, owner):
    versions = owner.versions(cell)
    assert [version["previous_hash"] for version in versions] == [None, versions[0]["hash"], versions[1]["hash"]]
    assert broken_at() is None


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE governance_payload SET content = 'Forged' WHERE content = 'Two'",
        "UPDATE memory_cellversion SET mandatory = true WHERE number = 2",
        "UPDATE memory_cellversion SET created_at = created_at - interval '1 day' WHERE number = 2",
        "DELETE FROM memory_cellversion WHERE number = 2",
    ],
)
def test_the_chain_shows_tampering_by_someone_who_lifts_the_triggers(cell, sql, page, tampering):
    sql.execute("SET session_replication_role = replica")
    sql.execute(tampering)
    assert broken_at() == 2
    assert "Version 2 does not match its hash" in page.text(f"/cells/{cell['id']}")


@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM memory_cellversion WHERE number = 3",
        "UPDATE memory_cell SET content = 'Forged'",
        "UPDATE memory_cell SET visibility = 'shared'",
        "UPDATE memory_cell SET metadata = '{}'",
    ],
)
def test_a_cell_must_match_its_newest_version(cell, sql, page, tampering):
    assert "does not match" not in page.text(f"/cells/{cell['id']}")
    sql.execute("SET session_replication_role = replica")
    sql.execute(tampering)
    assert "differs from its last version" in page.text(f"/cells/{cell['id']}")


def test_audit_rows_and_reviews_copy_no_text(rule, owner, reviewer):
    asked = owner.propose(rule, content="Zebras only", reason="Quaggas left", metadata={"okapi": 1})
    token = reviewer.review(asked)["token"]
    reviewer.edit(rule, priority="high")
    assert "rm -rf" in reviewer.decide(asked, "approve", 409, token)["error"]
    reviewer.decide(asked, "approve", note="Giraffes agree")
    rows = str([*AuditEvent.objects.values(), *Review.objects.values()])
    assert not any(word in rows for word in ("rm -rf", "Zebras", "Quaggas", "okapi", "Giraffes"))
    assert AuditEvent.objects.get(action="review.approve").key == reviewer.key
