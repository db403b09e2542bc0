import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.models import Principal
from memory import jobs
from memory.models import Cell, RuleImport
from openmemo.instructions import PASTED
from tests.cast import OPPOSITE, R

SHOP = {"project": ["shop"]}
RULES = ["Write commit messages in the imperative", "Store money as whole cents", "Keep functions under fifty lines"]


def listing(*rules):
    return {"AGENTS.md": "".join(f"- {rule}\n" for rule in rules)}


def statuses(preview):
    return [entry["status"] for entry in preview["entries"] + preview["removed"]]


def test_a_preview_finds_conflicts_and_duplicates_and_stores_nothing(owner, rule):
    files = listing("Indent with tabs", "Indent with tabs", "Never indent with tabs")
    files["CLAUDE.md"] = f"## Deploying\n- {OPPOSITE}"
    found = owner.post("rules/preview", files=files, project="Shop")
    pairs = [(pair["entry"]["line"], pair["other"]["content"]) for pair in found["conflicts"]]
    assert (pairs, statuses(found)) == ([(3, "Indent with tabs"), (2, R)], ["new", "duplicate", "new", "new"])
    assert (found["entries"][3]["tags"], found["entries"][3]["suggested_tags"]) == (SHOP, ["skill:deploy"])
    assert (Cell.objects.count(), RuleImport.objects.count()) == (1, 0)
    owner.post("rules/imports", 403, files=files, project="shop")


def test_imported_rules_bind_their_project_and_conflicts_wait(bring, owner, reviewer, rule):
    files = listing(RULES[0], OPPOSITE) | {"api/AGENTS.md": RULES[1]}
    assert bring(files)[1] == {"created": 2, "held": 1}
    delivered = [
        owner.rules(tags=SHOP),
        owner.rules(tags=SHOP, files=["api/x.py"]),
        owner.rules(tags={"project": ["b"]}),
    ]
    assert (delivered, len(reviewer.open_reviews())) == ([RULES[:1], RULES[:2], []], 1)
    imported = Cell.objects.exclude(pk=rule["id"])
    sources = sorted(cell.metadata["openmemo_source"]["file"] for cell in imported)
    assert (bring(files)[1], sources) == ({}, ["AGENTS.md", "AGENTS.md", "api/AGENTS.md"])
    assert not any(RULES[0] in stored.plan_json for stored in RuleImport.objects.all())


def test_a_second_import_mirrors_the_file(bring, owner):
    bring(listing(*RULES))
    changed = ["Use uv", RULES[0], "Keep functions under forty lines"]
    preview, outcomes = bring(listing(*changed))
    assert statuses(preview) == ["new", "unchanged", "changed", "removed"]
    assert outcomes == {"created": 1, "updated": 1, "deleted": 1}
    assert owner.rules(tags=SHOP) == changed


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Run pytest before every commit.", "Run pytest and ruff before every commit."),
        ("Ask Maria before you change the schema.", "Ask Jonas before you change the schema."),
        ("Squash your commits.", "Squash your commits, unless each of them builds and passes the tests on its own."),
    ],
)
def test_an_edit_replaces(bring, owner, old, new):
    bring(listing(old, RULES[1])), bring(listing(new, RULES[1]))
    assert owner.rules(tags=SHOP) == [new, RULES[1]]


def test_a_removed_line_can_be_kept(bring, owner):
    bring(listing(*RULES))
    assert bring(listing(*RULES[:2]), {"index": 2, "ticked": False})[1] == {}
    assert owner.rules(tags=SHOP) == RULES


def test_a_paste_only_adds_and_no_file_takes_it_away(bring, owner):
    pasted = ["Keep functions under 50 lines.", "Keep files under 500 lines."]
    assert [bring({PASTED: text})[1] for text in pasted] == [{"created": 1}] * 2
    assert bring(listing(RULES[1]), whole=True)[1] == {"created": 1}
    assert owner.rules(tags=SHOP) == [*pasted, RULES[1]]


def test_a_search_of_the_repository_does_not_withdraw_a_file_that_was_named(bring):
    bring({"docs/style.md": RULES[0]})
    assert bring(listing(RULES[1]), whole=True)[0]["removed"] == []


def test_a_file_that_is_no_longer_imported_is_withdrawn(bring, owner):
    bring({"AGENTS.md": f"{RULES[1]}\n\n@docs/style.md", "docs/style.md": RULES[0]})
    bring({"AGENTS.md": RULES[1]}, whole=True)
    assert owner.rules(tags=SHOP) == [RULES[1]]


def test_files_are_imported_without_the_judge(bring, without):
    without("judge", "judge_embedder")
    assert bring({"AGENTS.md": "The shop is a storefront."})[1] == {"created": 1}


def test_only_what_has_moved_gets_a_new_version(bring, owner):
    bring(listing(*RULES))
    assert bring(listing(*RULES[1:], RULES[0]))[1] == {"moved": 1}
    assert owner.rules(tags=SHOP) == [*RULES[1:], RULES[0]]


def test_the_same_words_under_two_headings_are_two_rules(bring):
    assert bring({"AGENTS.md": "## Go\n- Run the linter\n\n## Python\n- Run the linter"})[1] == {"created": 2}


def test_what_people_decided_is_not_undone(bring, owner, reviewer):
    bring(listing(*RULES), {"index": 0, "ticked": False}, {"index": 1, "content": "Store money as integers"})
    reviewer.delete(reviewer.get("cells")["results"][-1])
    preview, outcomes = bring(listing(*RULES))
    assert (statuses(preview), outcomes) == (["new", "unchanged", "withdrawn"], {})
    assert owner.rules(tags=SHOP) == ["Store money as integers"]


def test_a_killed_import_goes_on_without_doubling(bring, reviewer, work):
    started = reviewer.post("rules/imports", files=listing(*RULES), project="shop")
    work(jobs.IMPORT), reviewer.post(f"rules/imports/{started['id']}/accept")
    before = RuleImport.objects.get()
    work(jobs.IMPORT), before.save(), work(jobs.IMPORT)
    assert (Cell.objects.count(), reviewer.get(f"rules/imports/{started['id']}")["outcomes"]) == (3, {"created": 3})
    reviewer.post(f"rules/imports/{started['id']}/accept", 409)


@pytest.mark.parametrize("kind", ["agents", "mdc"])
def test_an_export_reads_back_as_the_same_rules(bring, owner, reviewer, rule, kind):
    bring(
        {
            "AGENTS.md": "## Git\n- Rebase:\n  - always\n  ```\n  git rebase\n  ```",
            ".cursor/rules/a.mdc": f"---\nglobs: *.py\n---\n{RULES[1]}",
        }
    )
    reviewer.rule("For the owner alone", {"audience": ["owner"]}, visibility="restricted")
    files = owner.post("rules/export", tags=SHOP, format=kind)["files"]
    assert files == reviewer.post("rules/export", tags=SHOP, format=kind)["files"]
    preview, outcomes = bring(files, whole=True)
    assert (sorted(statuses(preview)), outcomes) == (["duplicate", "unchanged", "unchanged"], {})


def test_in_the_dashboard(page, owner, work):
    upload = SimpleUploadedFile("py.mdc", b"---\nglobs: *.py\n---\n- Use <b>type</b> hints")
    form = {"text": "## Deploying\r\n- Announce it first", "uploads": [upload], "project": "shop"}
    assert page.post("/imports", {"text": "- Use uv"}).status_code == 422
    path = page.post("/imports", form).url
    assert ("0 of 2 entries" in page.text(path), "Announce it first" in page.text(path)) == (True, True)
    work(jobs.IMPORT)
    shown = page.text(path)
    assert (bool(re.search(r'value="skill:deploy"\s*>', shown)), "&lt;b&gt;" in shown) == (True, True)
    page.post(path, {"take": "0", "rule": "0", "content-0": "Announce it", "tag-0": "skill:deploy"})
    work(jobs.IMPORT)
    assert (owner.rules(tags=SHOP), owner.rules(tags=SHOP, text="deploy")) == ([], ["Announce it"])
    assert ("Download AGENTS.md" in page.text(path), "- Announce it" in page.text("/rules/export", project="shop")) == (
        True,
        True,
    )


def test_a_rule_that_moves_to_a_folder_narrows(bring, owner):
    bring(listing("Use uv"))
    assert bring({"api/AGENTS.md": "Use uv"}, whole=True)[1] == {"updated": 1}
    assert (owner.rules(tags=SHOP), owner.rules(tags=SHOP, files=["api/a.py"])) == ([], ["Use uv"])


def test_an_entry_that_fails_is_shown_as_a_failure(bring, reviewer, page, work):
    bring(listing("Run pytest before every commit."))
    started = reviewer.post("rules/imports", files=listing("Run ruff before every commit."), project="shop")
    work(jobs.IMPORT)
    reviewer.edit(reviewer.get("cells")["results"][0], priority="high")
    reviewer.post(f"rules/imports/{started['id']}/accept"), work(jobs.IMPORT)
    shown = page.text(f"/imports/{started['id']}")
    assert re.search(r'notice error"[^>]*>\s*Not everything was stored:\s*1 failed', shown)


def test_an_export_past_what_codex_reads_comes_with_a_warning(reviewer, owner):
    reviewer.rule("Keep this table:\n" + "| a | b |\n" * 3000, SHOP)
    assert "Codex drops" in owner.post("rules/export", tags=SHOP)["warnings"][0]


def test_an_import_whose_author_is_no_person_writes_nothing(reviewer, owner, work):
    path = "rules/imports/" + reviewer.post("rules/imports", files={"AGENTS.md": "- Sign commits"}, project="a")["id"]
    work(jobs.IMPORT)
    reviewer.post(f"{path}/accept")
    RuleImport.objects.update(actor=Principal.objects.create(kind="person", name="ghost", handle="ghost"))
    work(jobs.IMPORT)
    assert (reviewer.get(path)["outcomes"], owner.listed()) == ({"failed": 1}, [])
