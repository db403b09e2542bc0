import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memory import jobs
from memory.models import Cell, RuleImport
from tests.cast import OPPOSITE, R

SHOP = {"project": ["shop"]}
RULES = ["Write commit messages in the imperative", "Store money as whole cents", "Keep functions under fifty lines"]


def listing(*rules):
    return {"AGENTS.md": "".join(f"- {each}\n" for each in rules)}


@pytest.fixture
def bring(reviewer, work):
    def run(files, *choices, **options):
        path = "rules/imports/" + reviewer.post("rules/imports", files=files, project="shop", **options)["id"]
        work(jobs.IMPORT)
        preview = reviewer.get(path)
        reviewer.post(f"{path}/accept", choices=choices)
        work(jobs.IMPORT)
        return preview, reviewer.get(path)["outcomes"]

    return run


def statuses(preview):
    return [each["status"] for each in preview["entries"] + preview["removed"]]


def test_a_preview_finds_conflicts_and_duplicates_and_stores_nothing(owner, rule):
    files = listing("Indent with tabs", "Indent with tabs", "Never indent with tabs")
    files["CLAUDE.md"] = f"## Deploying\n- {OPPOSITE}"
    found = owner.post("rules/preview", files=files, project="Shop")
    pairs = [(each["entry"]["line"], each["other"]["content"]) for each in found["conflicts"]]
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
    sources = sorted(each.metadata["openmemo_source"]["file"] for each in imported)
    assert (bring(files)[1], sources) == ({}, ["AGENTS.md", "AGENTS.md", "api/AGENTS.md"])
    assert not any(RULES[0] in each.plan_json for each in RuleImport.objects.all())


def test_a_second_import_brings_only_what_changed_and_asks_about_the_rest(bring, owner):
    bring(listing(*RULES))
    changed = listing("Use uv", RULES[0], "Keep functions under forty lines")
    preview, outcomes = bring(changed)
    assert (statuses(preview), outcomes) == (["new", "unchanged", "changed", "removed"], {"created": 1, "updated": 1})
    assert RULES[1] in owner.rules(tags=SHOP)
    assert bring(changed, {"index": 3, "ticked": True})[1] == {"deleted": 1}
    assert owner.rules(tags=SHOP) == [RULES[0], "Keep functions under forty lines", "Use uv"]
    assert statuses(bring({"CLAUDE.md": RULES[1]}, whole=True)[0]) == ["new", "removed", "removed", "removed"]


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
    assert "0 of 2 entries" in page.text(path)
    work(jobs.IMPORT)
    shown = page.text(path)
    assert (bool(re.search(r'value="skill:deploy" >', shown)), "&lt;b&gt;" in shown) == (True, True)
    page.post(path, {"take": "0", "rule": "0", "content-0": "Announce it", "tag-0": "skill:deploy"})
    work(jobs.IMPORT)
    assert (owner.rules(tags=SHOP), owner.rules(tags=SHOP, text="deploy")) == ([], ["Announce it"])
    assert ("Download AGENTS.md" in page.text(path), "- Announce it" in page.text("/rules/export", project="shop")) == (
        True,
        True,
    )


def test_likeness_alone_replaces_no_rule_and_a_narrower_scope_does(bring, owner):
    bring(listing("Never log customer emails", "Use uv"))
    bring(listing("Never log customer passwords") | {"api/AGENTS.md": "Use uv"}, whole=True)
    assert owner.rules(tags=SHOP) == ["Never log customer emails", "Never log customer passwords"]
    assert "Use uv" in owner.rules(tags=SHOP, files=["api/a.py"])
