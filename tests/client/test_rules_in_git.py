"""Rules that live in a real git repository: checked on a branch, and synced once merged."""

import json
import subprocess
from pathlib import Path
from uuid import UUID

import pytest

from memory import jobs
from memory.models import Cell, Mirror
from memory.safety import erasure
from tests.cast import Caller, amend
from tests.live import command, json_from

TESTS, DEPLOY, LOGS = "Run `npm run test` before you push.", "Deploy with `scripts/deploy.sh`.", "Write logs as JSON."
PACKAGE = '{"scripts": {"test": "vitest"}}'


def git(*arguments, stdin=None):
    who = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    return subprocess.check_output(["git", *who, *arguments], text=True, input=stdin).strip()


def commit(*rules, **files):
    """A file that is None is deleted."""
    for name, text in (files | ({"AGENTS.md": "".join(f"- {rule}\n" for rule in rules)} if rules else {})).items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    git("add", "--all")
    git("commit", "-qm", "A change", "--allow-empty")
    return git("rev-parse", "HEAD")


def findings(*options, status=1):
    return [(row["kind"], row["line"]) for row in json_from("check-rules", *options, status=status)["findings"]]


@pytest.fixture(autouse=True)
def repository(laptop):
    git("init", "-qb", "main")
    files = {"package.json": PACKAGE, "scripts/deploy.sh": "", "scripts/seed.sh": "", ".gitignore": "out/\n"}
    return commit(TESTS, DEPLOY, LOGS, **files)


@pytest.fixture
def mirror(live, work, monkeypatch):
    """The holder of shop's sync key, with which the commands run."""
    caller = Caller.agent(None, sync="shop")
    monkeypatch.setenv("OPENMEMO_API_KEY", caller.secret)
    live.after = lambda environ: environ["PATH_INFO"].endswith("/rules/sync") and work(jobs.IMPORT)
    return caller


def sync():
    return json_from("sync-rules")["outcomes"]


def rule_with(text):
    return {"id": str((cell := Cell.objects.get(content=text)).id), "version": cell.version}


def in_force(caller):
    return set(caller.rules(tags={"project": ["shop"]}))


def test_a_branch_is_checked_then_mended_merged_and_synced(mirror, reviewer):
    reviewer.rule(company := "Always sign your commits", {})
    assert sync() == {"created": 3}
    git("switch", "-qc", "change")
    commit(TESTS, DEPLOY, LOGS, "Never sign your commits", **{"scripts/deploy.sh": None})
    assert findings("--base", "main") == [("dead_path", 2), ("conflict", 4)]

    merged = commit(TESTS, DEPLOY, LOGS, added := "Keep migrations reversible.", **{"scripts/deploy.sh": ""})
    assert findings("--base", "main", status=0) == []
    assert "not on main" in command("sync-rules", status=1).stderr
    git("switch", "-q", "main"), git("merge", "-q", "change")
    assert sync() == {"created": 1}
    assert in_force(reviewer) == {company, TESTS, DEPLOY, LOGS, added}
    assert f"Commit {merged}, by Ana" in reviewer.versions(rule_with(added))[0]["reason"]

    versions = dict(Cell.objects.values_list("id", "version"))
    assert (sync(), dict(Cell.objects.values_list("id", "version"))) == ({}, versions)


def test_an_older_commit_a_mass_removal_and_an_unsaved_file_are_refused(mirror, repository, reviewer):
    commit(TESTS, DEPLOY, LOGS, "Keep migrations reversible."), sync()
    git("switch", "-q", "--detach", repository)
    assert "is older than" in command("sync-rules", status=1).stderr
    git("switch", "-q", "main"), commit(TESTS)
    assert "would remove 3 of the project's 4" in command("sync-rules", status=1).stderr
    Path("AGENTS.md").write_text("- Unsaved\n")
    assert "differs from the commit" in command("sync-rules", status=1).stderr
    assert len(in_force(reviewer)) == 4


@pytest.mark.parametrize(
    "standing", [{"priority": "critical"}, {"protected": True}, {"guards": [{"action": "deny", "command": "rm"}]}]
)
def test_a_special_rule_waits_for_a_person(mirror, admin, standing):
    sync(), admin.edit(rule_with(LOGS), reason="It matters.", **standing), commit(TESTS, DEPLOY)
    assert (sync(), sync(), len(admin.open_reviews())) == ({"held": 1}, {}, 1)
    assert LOGS in in_force(admin)


def test_a_conflict_is_held_and_its_rejection_stands(mirror, reviewer):
    reviewer.rule("Always sign your commits", {}), commit(TESTS, DEPLOY, LOGS, "Never sign your commits")
    assert sync() == {"created": 3, "held": 1}
    reviewer.decide({"review_id": reviewer.open_reviews()[0]["id"]}, "reject"), commit()
    assert (sync(), reviewer.open_reviews()) == ({}, [])


def test_what_a_reviewer_changed_stays_and_the_file_is_given_the_patch(mirror, reviewer, page):
    sync()
    reviewer.edit(rule_with(LOGS), content=(edited := "Write logs as JSON, one event to a line."))
    reviewer.delete(rule_with(DEPLOY)), commit()
    assert (sync(), in_force(reviewer)) == ({}, {TESTS, edited})
    assert findings() == [("behind", 2), ("behind", 3)]
    assert f"+- {edited}" in page.text("/projects/shop")

    git("apply", stdin=command("check-rules", "--patch").stdout)
    assert Path("AGENTS.md").read_text() == f"- {TESTS}\n- {edited}\n"
    commit(), sync()
    assert (findings(status=0), in_force(reviewer)) == ([], {TESTS, edited})
    assert "is behind" not in page.text("/projects/shop")


def test_no_rewording_brings_back_what_a_person_deleted(mirror, reviewer):
    sync(), reviewer.delete(rule_with(LOGS))
    for reworded in ("Write all logs as JSON.", "Write all the logs as JSON."):
        commit(TESTS, DEPLOY, reworded)
        assert (sync()["held"], in_force(reviewer)) == (1, {TESTS, DEPLOY})


def test_a_small_edit_does_not_bring_back_what_a_person_rewrote(mirror, reviewer):
    sync(), reviewer.edit(rule_with(LOGS), content=(own := "Use the structured logger everywhere."))
    commit(TESTS, DEPLOY, "Write all logs as JSON."), sync()
    assert in_force(reviewer) == {TESTS, DEPLOY, own}


def test_a_rule_that_a_person_restricted_is_not_read_or_removed(mirror, reviewer):
    sync(), reviewer.edit(rule_with(LOGS), visibility="restricted", tags={"project": ["shop"], "audience": ["owner"]})
    reviewer.edit(rule_with(LOGS), content="Write logs as JSON, for the quokka.")
    assert findings(status=0) == []
    commit(TESTS, DEPLOY)
    assert sync() == {"held": 1}


def test_rules_that_turn_into_memories_count_as_removed(mirror):
    file = "---\nalwaysApply: {}\n---\n" + "".join(f"- Always test the {name} code.\n" for name in "abcd")
    commit(**{".cursor/rules/a.mdc": file.format("true")}), sync(), commit(**{".cursor/rules/a.mdc": file.format("no")})
    assert "would remove 4" in command("sync-rules", status=1).stderr


def test_a_sync_is_not_one_of_the_two_people_that_a_critical_rule_needs(mirror, admin):
    sync(), admin.edit(rule_with(LOGS), priority="critical"), amend(conflicts={"second_approver": True})
    commit(TESTS, DEPLOY, "Write all logs as JSON."), sync()
    assert admin.decide({"review_id": admin.open_reviews()[0]["id"]}, "approve")["status"] == "open"


@pytest.mark.parametrize("text", ["", "JSON"])
def test_what_was_erased_does_not_come_back(mirror, admin, text):
    sync(), erasure.erase(actor=admin.actor, cell_id=UUID(rule_with(LOGS)["id"]), reason="Asked for", text=text)
    commit(**{"AGENTS.md": f"- {TESTS}\n- {DEPLOY}\n\n## Logging\n\n- {LOGS}\n"}), sync()
    assert "JSON" not in f"{in_force(admin)} {Mirror.objects.get().files} {admin.open_reviews()}"


def test_a_revert_does_not_bring_a_critical_rule_back_as_an_ordinary_one(mirror, admin):
    sync(), admin.edit(rule_with(LOGS), priority="critical"), commit(TESTS, DEPLOY)
    assert "the removal of the rule" in command("check-rules", "--base", "HEAD~").stderr
    assert "AGENTS.md: held. Nothing changes for agents" in command("sync-rules").stderr
    admin.decide({"review_id": admin.open_reviews()[0]["id"]}, "approve"), commit(TESTS, DEPLOY, LOGS)
    assert sync() == {"held": 1}


def test_moving_the_file_into_a_folder_is_foreseen_and_refused(mirror):
    sync(), commit(**{"AGENTS.md": None, "scripts/AGENTS.md": Path("AGENTS.md").read_text()})
    assert "A sync will be refused" in command("check-rules").stderr
    assert "limit them to some files" in command("sync-rules", status=1).stderr


def test_what_origin_lacks_is_not_synced(repository):
    git("update-ref", "refs/remotes/origin/main", repository), commit()
    assert "not on origin's main" in command("sync-rules", status=1).stderr


def test_the_patch_keeps_a_comment(mirror, reviewer):
    commit(TESTS, f"{LOGS} <!-- since the outage -->"), sync(), reviewer.edit(rule_with(LOGS), content="Log in JSON.")
    assert "+- Log in JSON. <!-- since the outage -->\n" in command("check-rules", "--patch").stdout


def test_only_a_sync_key_syncs_and_it_does_nothing_else(mirror, reviewer, monkeypatch):
    mirror.get("cells", 403), mirror.get("reviews", 403), mirror.get("projects", 403)
    mirror.write("A note", 403), mirror.post("context", 403), mirror.post("rules/imports", 403, files={"A.md": "- A"})
    commit(**{".openmemo.toml": 'project = "blog"\n'})
    assert "This key syncs shop" in command("sync-rules", status=1).stderr
    monkeypatch.setenv("OPENMEMO_API_KEY", reviewer.secret)
    assert "needs a sync key" in command("sync-rules", status=1).stderr
    assert not Cell.objects.exists()


def test_any_key_finds_conflicts_and_repeats_within_the_files(live):
    commit("Always sign your commits", LOGS, "Never sign your commits", LOGS)
    assert findings() == [("conflict", 3), ("duplicate", 4)]


def test_dead_names_need_no_server_and_what_only_looks_like_one_is_left_alone():
    commit(
        "Seed with `scripts/fill.sh`.",
        "Run `npm\xa0run lint`, then `npm run test`.",
        "Call branches `feat/short-name`, and send `application/json`.",
        "Put a page in `src/<name>/index.ts`, or `doc/changes/vX.Y.rst`.",
        "Their site starts at `vendor/site/main.py`. Run tools as `uv run tool`.",
        "Never commit `scripts/**/*.orig` files.",
        "The build writes `out/app.js`.",
        "Read `scripts/old.sh`. <!-- openmemo-accept dead-path -->",
        **{"web/AGENTS.md": "- Start at `src/main.ts`.\n", "web/src/main.ts": ""},
        **{".cursor/rules/go.mdc": "---\nglobs: server/**/*.go\n---\n- Wrap errors.\n"},
    )
    assert findings("--offline") == [("dead_glob", 2), ("dead_path", 1), ("dead_command", 2)]
    assert json_from("check-rules", "--offline", status=1)["left_out"] == ["conflict", "duplicate", "behind"]
    assert findings("--offline", "--base", "HEAD", status=0) == []


def test_a_file_that_codex_would_cut_is_over_budget():
    commit(*(f"Rule {number} says something long enough to count." for number in range(800)))
    assert [kind for kind, _ in findings("--offline")][:1] == ["over_budget"]


def test_findings_as_sarif_and_as_annotations():
    commit(**{"scripts/deploy.sh": None})
    [result] = json.loads(command("check-rules", "--offline", "--sarif", status=1).stdout)["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "AGENTS.md"}, "region": {"startLine": 2}}
    assert (result["ruleId"], result["locations"]) == ("dead_path", [{"physicalLocation": place}])
    printed = command("check-rules", "--offline", "--github", status=1).stdout
    assert printed.startswith("::error file=AGENTS.md,line=2,title=dead_path::`scripts/deploy.sh`")
    assert "knows no commit" in command("check-rules", "--base", "nowhere", status=2).stderr
