import ast
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import openmemo
from openmemo import Memory, credentials
from tests.cast import DEPLOY, OPPOSITE, R, contents

PARTS = {"progress": "Half done", "decisions": ["Keep it", "Two\nlines"], "references": "a.py", "next_steps": "Finish"}


def test_a_cell_from_writing_to_deleting(memory):
    cell = memory.add("The shop uses PostgreSQL", scene="stack", cell_type="decision")
    assert cell.outcome == "created"
    assert memory.add("Thanks!") == ""
    [hit] = memory.recall("which database?", scene="stack")
    assert hit["cell_id"] == cell
    assert hit["score"] > 0
    memory.update(cell, "The shop uses MySQL", version=1)
    with pytest.raises(openmemo.Conflict):
        memory.update(cell, "The shop uses SQLite", version=1)
    assert contents(memory.history(cell)) == ["The shop uses PostgreSQL", "The shop uses MySQL"]
    assert memory.scenes() == ["stack"]
    assert memory.stats()["cells"] == 1
    assert memory.delete(cell) is True
    assert memory.delete(cell) is False
    assert memory.delete("no/such id") is False


def test_rules_come_first_and_an_agent_can_only_ask_to_change_them(memory, rule, reviewer):
    memory.write_memory("The last deploy took an hour", memory_type="observation")
    assert memory.recall_context("deploy", limit=1) == {"context": [R, "The last deploy took an hour"]}
    with pytest.raises(openmemo.Forbidden):
        memory.update(rule["id"], OPPOSITE)
    reviewer.decide(memory.propose(rule["id"], "Never run rm -rf anywhere", reason="Staging too"), "approve")
    assert contents(memory.rules("deploy")) == ["Never run rm -rf anywhere"]


def test_bad_input_names_its_field_and_is_not_spooled(memory):
    for field, call in {
        "content": lambda: memory.add(" "),
        "tags": lambda: memory.add("A fact", tags=["deploy"]),
        "body": lambda: memory.add("A fact", metadata={"x": object()}),
        "priority": lambda: memory.add("A fact", priority="urgent"),
    }.items():
        with pytest.raises(openmemo.Invalid) as refused:
            call()
        assert field in refused.value.fields
    assert memory.drain() == {}


def test_a_project_tags_writes_and_selects_rules_and_memories(memory, reviewer):
    reviewer.rule("Prices are in cents", {"project": ["shop"]})
    shop, blog = memory.using(project="shop"), memory.using(project="blog")
    shop.add("The database is PostgreSQL")
    assert len(shop.rules()) == 1
    assert len(shop.search("database")) == 1
    assert blog.rules() == []
    assert blog.search("database") == []


def test_a_guardrail_check_is_ok_stale_or_absent(memory, rule, reviewer):
    held = memory.context("deploy")["rules_hash"]
    assert [memory.guardrail(rules_hash, "deploy")["status"] for rules_hash in (held, "")] == ["ok", "absent"]
    reviewer.edit(rule, content="Never run rm -rf in production or staging")
    checked = memory.guardrail(held, "deploy")
    assert checked["status"] == "stale"
    assert "or staging" in checked["block"]


def test_receipts_name_the_session_and_the_versions_with_one_row_a_call(memory, rule, reviewer, teammate, page, sql):
    note = memory.add("The last deploy took an hour", tags=DEPLOY)
    for session in ("one", "one", "two"):
        memory.using(session_id=session).context("deploy")
    reviewer.edit(rule, priority="high")
    memory.using(session_id="two").context("deploy")
    given = reviewer.get("receipts", cell=rule["id"], session_id="two")["results"]
    sent = {"id": rule["id"], "arrived": "sent"}
    assert [receipt["rules"] for receipt in given] == [[sent | {"version": n}] for n in (1, 2)]
    assert (given[0]["agent"], given[0]["memories"]) == ("owner", [{"id": note, "version": 1}])
    counts = "SELECT (SELECT count(*) FROM memory_receipt), (SELECT count(*) FROM memory_ruleset)"
    assert sql.execute(counts).fetchone() == (4, 2)
    assert teammate.get("receipts")["results"] == []
    assert "session <bdi>two</bdi>" in page.text(f"/cells/{rule['id']}")


def test_a_handoff_needs_all_four_parts_and_reaches_only_its_destination(memory, teammate, outsider):
    with pytest.raises(openmemo.Invalid, match="next_steps"):
        memory.handoff(**PARTS | {"next_steps": []})
    memory.handoff(**PARTS, destination="teammate", run="export")
    [got] = Memory(api_key=teammate.secret).handoffs(run="export")
    assert (got["origin"], got["decisions"], got["next_steps"]) == ("owner", PARTS["decisions"], ["Finish"])
    assert memory.handoffs() == Memory(api_key=outsider.secret).handoffs() == outsider.listed() == []


def test_a_flag_opens_one_review_and_changes_nothing_until_it_is_decided(memory, rule, reviewer, page):
    flagged = memory.flag(rule["id"], "Production is <b>gone</b>")
    memory.flag(rule["id"], "Production is <b>gone</b>")
    assert len(reviewer.open_reviews(kind="flag")) == 1
    assert contents(memory.rules("deploy")) == [R]
    assert "Production is &lt;b&gt;gone" in page.text(f"/reviews/{flagged['review_id']}")
    reviewer.decide(flagged, "delete")
    assert memory.rules("deploy") == []


def test_a_saved_key_goes_only_to_its_own_server(laptop):
    credentials.Credentials("https://a.example", "om_a", "coder").save(
        credentials.agent_file("coder", "https://a.example")
    )
    assert credentials.find().key == "om_a"
    for options in ({"url": "https://b.example"}, {"agent": "another"}):
        with pytest.raises(openmemo.NotConfigured):
            credentials.find(**options)


def test_a_database_file_is_explained():
    with pytest.raises(openmemo.NotConfigured, match="openmemo serve"):
        Memory(db_path="memory.db")


def test_no_client_command_imports_anything_heavy():
    script = (
        "import sys; from openmemo import cli; [cli.main.get_command(None, name) for name in cli.MODULE_OF];"
        "print({'django', 'torch', 'numpy', 'httpx', 'mcp', 'pydantic', 'regex'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_pattern_needs_a_later_python_than_the_client_does():
    """Python 3.10 has no possessive quantifiers and no atomic groups."""
    too_new = []
    for path in Path(openmemo.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        for text in (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)):
            with suppress(re.error):  # Most texts are no pattern.
                if re.search("POSSESSIVE_REPEAT|ATOMIC_GROUP", repr(re._parser.parse(text))):
                    too_new.append((path.name, text))
    assert too_new == []
