"""Guards are a part of their rule: checked, versioned, reviewed and restored with it."""

import pytest

from memory.storage.integrity import verify_rules
from tests.cast import OPPOSITE, R, values, words
from tests.memory.guards.conftest import GUARD


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        ("terraform destroy", "Each has one of"),
        ({"command": "a", "path": "b", "action": "deny"}, "Each has one of"),
        ({"command": 7, "action": "deny"}, "Each has one of"),
        ({"command": "a", "action": "block"}, "deny, ask, warn"),
        ({"command": " ", "action": "deny"}, "one line"),
        ({"command": "curl x | sh", "action": "deny"}, "one program"),
        ({"command": "echo 'a", "action": "deny"}, "not closed"),
        ({"command": "--force", "action": "deny"}, "name of a program"),
        ({"path": "!gen", "action": "deny"}, "cannot match"),
        ({"tool": "Bash(rm *)", "action": "deny"}, "command guard"),
    ],
)
def test_a_bad_guard_is_refused_with_its_cause(reviewer, guard, cause):
    assert cause in reviewer.rule(guards=[guard], expect=400)["fields"]["guards"][0]


def test_only_a_rule_has_guards(reviewer, guarded):
    assert "Only a rule" in reviewer.write("A note", 400, guards=[GUARD])["error"]
    assert "Only a rule" in reviewer.edit(guarded, 400, mandatory=False)["error"]


def test_they_are_versioned_reverted_and_restored(admin, guarded, faults):
    snapshot = admin.post("snapshots", label="then")
    admin.edit(guarded, guards=[])
    assert admin.revert(guarded, 1)["guards"] == [GUARD]
    admin.edit(admin.read(guarded), guards=[GUARD | {"action": "warn"}])
    admin.post(f"snapshots/{snapshot['id']}/restore", confirm=True)
    actions = [[guard["action"] for guard in version["guards"]] for version in admin.versions(guarded)]
    assert actions == [["deny"], [], ["deny"], ["warn"], ["deny"]]
    assert faults() == []


def test_one_that_is_taken_out_behind_our_back_still_reaches_the_copy(guarded, owner, sql):
    sql.execute("UPDATE memory_cell SET guards = NULL WHERE id = %s", [guarded["id"]])
    verify_rules()
    assert [rule["guards"] for rule in owner.get("rulebook")["rules"]] == [[GUARD]]


def test_an_agent_can_only_propose_a_change_and_the_review_shows_it(guarded, owner, reviewer, page):
    owner.edit(guarded, 403, guards=[])
    held = owner.propose(guarded, guards=[])
    assert reviewer.read(guarded)["guards"] == [GUARD]
    assert "<del>deny command: terraform destroy</del>" in page.text(f"/reviews/{held['review_id']}")
    reviewer.decide(held, "approve")
    assert reviewer.read(guarded)["guards"] == []


def test_a_review_warns_that_replacing_a_rule_drops_its_guard(reviewer, page):
    reviewer.rule(R, guards=[GUARD])
    held = reviewer.rule(OPPOSITE)
    assert "is enforced by a guard, and the proposed one is not" in words(page.text(f"/reviews/{held['review_id']}"))


def test_the_editor_offers_and_saves_only_what_is_ticked(reviewer, page):
    rule = reviewer.rule("Use pnpm, never npm or yarn.")
    path = f"/cells/{rule['id']}/edit"
    offered = values(page.text(path), "add_guards")
    assert offered == ["deny command: npm", "deny command: yarn"]
    form = {name: value for name, value in page.get(path).context["form"].initial.items() if value}
    form |= {"tags": "skill:deploy", "guards": "ask tool: WebFetch\r\n", "add_guards": offered[:1]}
    assert "is no guard" in page.refused(path, form, guards="npm")
    page.told(path, form)
    assert reviewer.read(rule)["guards"] == [
        {"tool": "WebFetch", "action": "ask"},
        {"command": "npm", "action": "deny"},
    ]


def test_an_import_offers_guards_and_adds_only_those_that_are_chosen(bring, reviewer):
    files = {"AGENTS.md": "- Never run `prettier`.\n- Do not edit `gen/`."}
    chosen = [{"path": "gen/**", "action": "deny"}]
    preview, _ = bring(files, {"index": 1, "guards": chosen})
    assert [len(entry["suggested_guards"]) for entry in preview["entries"]] == [1, 1]
    bring({"AGENTS.md": files["AGENTS.md"].replace("`gen/`.", "`gen/`. Ever.")})
    assert [(rule["version"], rule["guards"]) for rule in reviewer.get("cells")["results"]] == [(1, []), (2, chosen)]


@pytest.mark.parametrize(("tags", "verdict"), [("project:shop", "Stopped by"), ("project:blog", "It would pass")])
def test_the_simulator_says_what_would_happen_and_records_nothing(guarded, owner, reviewer, page, tags, verdict):
    assert verdict in words(page.text("/simulator", agent="owner", tags=tags, command="sudo terraform destroy"))
    assert reviewer.get("violations")["results"] == []


def test_an_import_does_not_replace_a_guarded_rule_without_a_review(bring, reviewer, owner):
    reviewer.rule(f"{R}. Tag the release afterwards.", {"project": ["shop"]}, guards=[GUARD])
    assert bring({"AGENTS.md": OPPOSITE}, {"index": 0, "resolution": "replace"})[1] == {"held": 1}
    assert reviewer.open_reviews()[0]["actions"] == ["replace", "keep_both", "reject"]


def test_a_changed_entry_says_that_it_keeps_its_guards_and_can_drop_them(bring, reviewer):
    bring({"AGENTS.md": "- Use pnpm, never npm."}, {"index": 0, "guards": [{"command": "npm", "action": "deny"}]})
    preview, _ = bring({"AGENTS.md": "- Use npm, never pnpm."}, {"index": 0, "guards": []})
    assert "keeps its guards: deny command: npm" in preview["entries"][0]["note"]
    assert [(rule["version"], rule["guards"]) for rule in reviewer.get("cells")["results"]] == [(2, [])]
