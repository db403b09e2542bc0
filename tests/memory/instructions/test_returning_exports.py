import pytest

SHOP = {"project": ["shop"]}
ROOT = "- Sign each commit\n- Write in English"
API = "- Use uv\n- Return JSON from every route\n- Time benchmarks with hyperfine"


@pytest.fixture
def exported(bring, owner):
    bring({"AGENTS.md": ROOT, "api/AGENTS.md": API})
    return owner.post("rules/export", tags=SHOP)["files"]["AGENTS.md"]


def in_api(agent):
    return agent.rules(tags=SHOP, files=["api/main.py"])[2:]


def test_a_file_is_still_mirrored_beside_an_export_that_repeats_it(exported, bring, owner):
    files = {"AGENTS.md": exported, "api/AGENTS.md": API.replace("- Use uv\n", "")}
    assert bring(files, whole=True)[1] == {"deleted": 1}
    assert bring(files, whole=True)[1] == {}
    assert in_api(owner) == ["Return JSON from every route", "Time benchmarks with hyperfine"]


def test_an_edit_is_not_held_against_the_exports_copy(exported, bring):
    files = {"AGENTS.md": exported, "api/AGENTS.md": API.replace("hyperfine", "perf")}
    assert [bring(files, whole=True)[1] for _ in range(2)] == [{"updated": 1}, {}]


def test_a_file_can_be_cleared_out_once_its_rules_are_exported(exported, bring, owner):
    assert bring({"AGENTS.md": exported, "api/AGENTS.md": "# API"}, whole=True)[1] == {}
    assert len(in_api(owner)) == 3


def test_a_line_that_is_deleted_from_a_current_export_is_withdrawn(exported, bring):
    assert bring({"AGENTS.md": exported.replace("- Write in English\n", "")}, whole=True)[1] == {"deleted": 1}


@pytest.mark.parametrize(("by_hand", "offered"), [("", []), ("\n", []), ("- Pin each version\n", [False])])
def test_a_rule_that_took_force_after_the_export_stays(exported, bring, owner, by_hand, offered):
    bring({"AGENTS.md": f"{ROOT}\n- Answer within a day", "api/AGENTS.md": API})
    preview, _ = bring({"AGENTS.md": exported + by_hand}, whole=True)
    assert [entry["ticked"] for entry in preview["removed"]] == offered
    assert "Answer within a day" in owner.rules(tags=SHOP)
