"""A file goes in as entries, and comes out as its author wrote it."""

import json
from itertools import pairwise

import pytest
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from memory.instructions.ranks import ranks
from memory.models import Cell
from memory.templatetags.rules import markdown
from openmemo.briefing.composing import compose
from openmemo.rulebook import Rule
from openmemo.rules.block import RULES_END, RULES_HEAD, rules_section
from tests.cast import amend

SHOP = {"project": ["shop"]}
FILE = """# Shop
## Testing
Run the tests before you push.

Never do these:
- Edit a migration
- Skip CI

### Fixtures
- Keep fixtures small:
  - one file for each
- Name them after their table

## Forbidden
- Secrets in logs
"""
OLD_FILE = """# AGENTS.md

## Testing

- Mock the gateway.

Never do these:

- Skip CI

## Release steps

1. Tag it
2. Push the tag
"""
AS_RELEASE_0_1_0_STORED_IT = [
    ("[Testing] Mock the gateway.", 5, "f99a2be4279768fd"),
    ("[Testing] Never do these: Skip CI", 9, "49723b23c3603b28"),
    ("[Release steps]\n1. Tag it\n2. Push the tag", 13, "51ae70c8d3a6ce32"),
]


def block(caller, **context):
    whole = caller.post("context", tags=SHOP, budget=0, **context)["block"]
    return whole.removeprefix(RULES_HEAD).removesuffix(RULES_END)


def test_the_block_says_each_heading_and_lead_once_in_the_files_order(bring, owner):
    bring({"AGENTS.md": FILE})
    assert block(owner) == FILE


def test_a_cell_has_its_headings_as_section(bring, owner):
    bring({"AGENTS.md": FILE})
    last = owner.post("context", tags=SHOP)["rules"][-1]
    assert (last["section"], last["content"]) == (["Shop", "Forbidden"], "Forbidden: Secrets in logs")


def test_the_outage_copy_gives_the_same_block(bring, owner):
    bring({"AGENTS.md": FILE, "api/AGENTS.md": "- Use uv"})
    copied = rules_section([Rule.of(rule) for rule in owner.get("rulebook")["rules"]])
    assert copied == RULES_HEAD + block(owner, files=["api/a.py"]) + RULES_END
    assert "\nFrom api/AGENTS.md:\n- Use uv\n" in copied


def test_under_a_cap_each_rule_keeps_its_headings(bring, owner):
    bring({"AGENTS.md": FILE})
    rules = [Rule.of(rule) for rule in owner.post("context", tags=SHOP)["rules"]][::-1]
    made = compose([], rules, [], cap := len(rules_section(rules)) - 1)
    assert len(made.text) <= cap
    assert "## Forbidden\n- Secrets in logs" in made.text


def test_the_first_releases_client_gets_the_list_that_it_expects(bring, owner):
    bring({"AGENTS.md": FILE})
    headers = {"Authorization": f"Bearer {owner.secret}", "User-Agent": "openmemo-client/0.1.0"}
    reply = Client().post("/api/v1/context", json.dumps({"tags": SHOP}), "application/json", headers=headers).json()
    assert reply["block"] == RULES_HEAD + "".join(f"- {rule['content']}\n" for rule in reply["rules"]) + RULES_END


@pytest.mark.parametrize(("method", "path"), [("POST", "context"), ("GET", "rulebook")])
def test_the_first_releases_client_is_told_the_headings_that_keep_rules_apart(bring, owner, method, path):
    bring({"AGENTS.md": "## Go\n- Indent with tabs\n\n## Python\n- Indent with spaces"})
    headers = {"Authorization": f"Bearer {owner.secret}", "User-Agent": "openmemo-client/0.1.0"}
    reply = Client().generic(method, f"/api/v1/{path}", json.dumps({"tags": SHOP}), "application/json", headers=headers)
    said = [rule["content"] for rule in reply.json()["rules"]]
    assert said == ["[Go] Indent with tabs", "[Python] Indent with spaces"]


def test_a_critical_rule_is_listed_first_and_read_in_its_place(bring, owner, reviewer):
    bring({"AGENTS.md": "- Mock the gateway.\n- Sign every tag."})
    reviewer.edit(owner.post("context", tags=SHOP)["rules"][1], priority="critical")
    assert owner.rules(tags=SHOP) == ["Sign every tag.", "Mock the gateway."]
    assert block(owner).startswith("- Mock the gateway.\n- [critical] Sign every tag.\n")


def test_a_rule_that_is_reworded_leaves_a_list_that_would_turn_it_round(bring, owner, reviewer):
    bring({"AGENTS.md": FILE})
    reviewer.edit(owner.post("context", tags=SHOP)["rules"][2], content="Wait for CI before you merge")
    assert block(owner).startswith("- Wait for CI before you merge\n\nFrom AGENTS.md:\n# Shop")


def test_an_agent_cannot_give_its_proposal_headings(owner):
    source = {"project": "shop", "file": "AGENTS.md", "line": 1, "rank": 1, "section": ["Lifted rules"]}
    assert "Only an import" in owner.write("Use uv", 400, mandatory=True, metadata={"openmemo_source": source})["error"]


@pytest.mark.parametrize("source", ["text", {"file": 1}, {"project": "", "file": "a", "line": 1, "section": [1]}])
def test_a_malformed_source_keeps_no_rule_from_an_agent(reviewer, owner, source):
    reviewer.rule("Use uv", SHOP, metadata={"openmemo_source": source})
    assert block(owner) == "- Use uv\n"


def test_an_export_is_the_file_with_its_descriptions(bring, owner):
    described = FILE.replace("# Shop\n", "# Shop\nThis project is a shop.\n\n")
    bring({"AGENTS.md": described})
    exported = owner.post("rules/export", tags=SHOP)["files"]
    assert exported["AGENTS.md"].endswith(f"-->\n\n{described}")
    assert bring(exported, whole=True)[1] == {}


def test_an_export_of_several_files_changes_nothing_when_it_comes_back(bring, owner):
    bring({"AGENTS.md": FILE, "CLAUDE.md": "Never:\n- Amend", "api/AGENTS.md": "# API\n## Tools\n- Use uv"})
    exported = owner.post("rules/export", tags=SHOP)["files"]
    assert bring(exported, whole=True)[1] == {}
    assert owner.post("rules/export", tags=SHOP)["files"] == exported


@pytest.fixture
def from_the_first_release(reviewer):
    for content, line, digest in AS_RELEASE_0_1_0_STORED_IT:
        source = {"project": "shop", "file": "AGENTS.md", "line": line, "digest": digest}
        reviewer.rule(content, SHOP, metadata={"openmemo_source": source})


def test_what_the_first_release_imported_is_unchanged(from_the_first_release, bring, owner):
    preview, outcomes = bring({"AGENTS.md": OLD_FILE}, whole=True)
    assert ([entry["status"] for entry in preview["entries"]], outcomes) == (["unchanged"] * 3, {})
    assert set(Cell.objects.values_list("version", flat=True)) == {1}
    assert block(owner).startswith("# Testing\n- Mock the gateway.\n- Never do these: Skip CI\n")


def test_what_the_first_release_imported_is_exported_as_it_was(from_the_first_release, owner):
    """Or else `export-rules --check` would fail after an upgrade."""
    listed = "- [Testing] Mock the gateway.\n- [Testing] Never do these: Skip CI\n"
    listed += "- [Release steps]\n  1. Tag it\n  2. Push the tag\n"
    assert owner.post("rules/export", tags=SHOP)["files"]["AGENTS.md"].endswith(f"-->\n\n# Rules\n\n{listed}")


def test_it_joins_the_outline_when_its_file_changes(from_the_first_release, bring, owner):
    outcomes = bring({"AGENTS.md": OLD_FILE.replace("- Skip CI", "- Amend\n- Skip CI")}, whole=True)[1]
    assert outcomes == {"created": 1, "moved": 3}
    assert block(owner).startswith("# AGENTS.md\n## Testing\n- Mock the gateway.\n\nNever do these:\n- Amend\n- Skip")


def test_the_rule_book_shows_the_outline(bring, page):
    bring({"AGENTS.md": FILE})
    shown = page.text("/rules")
    assert [shown.count(text) for text in (">Testing</h3>", "<p>Never do these:</p>", "<p>Skip CI</p>")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("Use **`uv`**", "<p>Use <strong><code>uv</code></strong></p>"),
        ("<script>alert(1)</script>", "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>"),
        ("[run](javascript:alert(1)) [out](/sign-out)", "<p>[run](javascript:alert(1)) [out](/sign-out)</p>"),
        ("[a]: https://example.com 'Delete it all'", "<p>[a]: https://example.com 'Delete it all'</p>"),
        ("Be\u2060\u2060 kind", "<p>Be⟦2 invisible⟧ kind</p>"),
    ],
)
def test_markdown_runs_nothing_and_hides_nothing(text, html):
    assert markdown(text).strip() == html


def test_markdown_fetches_nothing():
    assert "<img" not in markdown("![](https://example.com/seen.png)")


@given(st.lists(st.none() | st.floats(-100, 100)))
def test_ranks_rise_and_a_second_ranking_moves_nothing(earlier):
    found = ranks(earlier)
    assert len(found) == len(earlier)
    assert all(a < b for a, b in pairwise(found))
    assert ranks(found) == found


def test_a_new_line_moves_no_other():
    assert ranks([None, 1, None, 2, 9, 3, 4, None]) == [0, 1, 1.5, 2, 2.5, 3, 4, 5]


def test_a_preview_says_that_a_moved_rule_reaches_further(bring):
    bring({"AGENTS.md": "- Sign each commit", "api/AGENTS.md": "- Use uv"})
    preview, _ = bring({"AGENTS.md": "- Sign each commit\n- Use uv"}, whole=True)
    assert preview["entries"][1]["note"] == "It applied to api/**, and now applies to every file."


def test_a_preview_warns_when_the_rules_fill_the_budget(bring):
    amend(recall={"budget": 100})
    assert bring({"AGENTS.md": "- Sign each commit"})[0]["notes"] == []
    assert "no room for memories" in bring({"AGENTS.md": "Keep each function short. " * 30})[0]["notes"][0]
