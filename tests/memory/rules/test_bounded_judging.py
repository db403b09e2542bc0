"""A request judges for a limited time, and what the judge could not see at once it sees later."""

import fcntl
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from governance import keys
from memory import jobs
from memory.inference import preparation
from memory.judge import cache, compare
from memory.models import PairScore, Vector
from memory.rules import holds
from openmemo.cli.rule_store import Remote
from tests.cast import DEPLOY, OPPOSITE, R, amend

HARMLESS = "Announce each deploy in the team channel"


@pytest.fixture
def fetching(settings):
    @contextmanager
    def while_fetching():
        models = settings.MODELS
        settings.MODELS = models | {"judge": "someone/still-to-come"}
        with settings.HOME.lock(preparation.LOCK).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            print("Fetching and compiling model 3 of 6.", end="", file=lock, flush=True)
            yield
        settings.MODELS = models

    return while_fetching


def test_rules_written_while_the_models_are_fetched_are_judged_when_they_are_ready(
    rule, reviewer, owner, page, work, fetching
):
    with fetching():
        harmless, opposite = reviewer.rule(HARMLESS), reviewer.rule(OPPOSITE)
        proposal = owner.rule("Tag each release")
        assert (harmless["outcome"], opposite["outcome"]) == ("held", "held")
        assert "waits for the judge" in harmless["message"]
        assert reviewer.review(proposal)["actions"] == ["approve", "reject"]
        assert "being fetched" in owner.post("compare", 503, a=R, b=OPPOSITE)["error"]
        assert "waits for a person" in proposal["message"]
        assert "model 3 of 6" in page.text("/")
        assert work(jobs.DEFERRED) == 0
    assert work(jobs.DEFERRED) == 2
    assert owner.rules() == [R, HARMLESS]
    assert {review["id"] for review in reviewer.open_reviews()} == {opposite["review_id"], proposal["review_id"]}
    assert "contradicts" in page.text(f"/reviews/{opposite['review_id']}")


def test_an_edit_waits_for_the_judge_too(rule, reviewer, owner, work, fetching):
    other = reviewer.rule(HARMLESS)
    with fetching():
        assert reviewer.edit(other, content=f"{HARMLESS} first")["outcome"] == "held"
    work(jobs.DEFERRED)
    assert sorted(owner.rules()) == [f"{HARMLESS} first", R]


@pytest.mark.parametrize("second", [HARMLESS, f"{HARMLESS} afterwards"])
def test_an_edit_that_its_writer_took_back_does_not_take_force(second, rule, reviewer, owner, work, fetching):
    other = reviewer.rule(HARMLESS)
    with fetching():
        reviewer.edit(other, content=f"{HARMLESS} first"), reviewer.edit(other, content=second)
    work(jobs.DEFERRED)
    assert sorted(owner.rules()) == [second, R]


def test_the_worker_puts_nothing_in_force_that_its_writer_could_not(rule, reviewer, admin, owner, work, fetching):
    amend(conflicts={"second_approver": True})
    with fetching():
        reviewer.rule(HARMLESS, priority="critical"), admin.rule("Tag each release")
    keys.revoke_key(actor=admin.actor, key=admin.key)
    assert work(jobs.DEFERRED) == 2
    assert owner.rules() == [R]


def test_an_import_waits_for_the_models(reviewer, page, work, fetching):
    with fetching():
        started = reviewer.post("rules/imports", files={"AGENTS.md": f"- {R}."}, project="shop")
        assert work(jobs.IMPORT) == 0
        assert "model 3 of 6" in started["waits_for"]
        assert "model 3 of 6" in page.text(f"/imports/{started['id']}")
    assert work(jobs.IMPORT) == 1


def test_the_rest_of_a_long_batch_of_rules_is_judged_by_the_worker(rule, reviewer, owner, work, monkeypatch):
    monkeypatch.setattr(holds, "SECONDS_OF_JUDGING", 0)
    written = reviewer.write_all([HARMLESS, OPPOSITE], mandatory=True, tags=DEPLOY)
    assert [reply["outcome"] for reply in written] == ["held", "held"]
    work(jobs.DEFERRED)
    assert owner.rules() == [R, HARMLESS]


def test_proposals_past_the_open_limit_are_refused_unjudged(rule, owner, monkeypatch):
    amend(conflicts={"open_requests": 2})
    judged, check_rule = [], holds.check_rule
    monkeypatch.setattr(holds, "check_rule", lambda state, *rest: judged.append(state) or check_rule(state, *rest))
    written = owner.write_all([f"Tag release {number}" for number in range(6)], mandatory=True)
    assert [reply.get("code") for reply in written] == [None] * 2 + ["too_many_requests"] * 4
    assert owner.propose(rule, 409, content=OPPOSITE)["code"] == "too_many_requests"
    assert len(judged) == 2


def test_a_preview_stops_in_time_and_the_command_goes_on_from_there(owner, monkeypatch):
    sources = {"files": {"AGENTS.md": f"- {R}.\n- {HARMLESS}.\n- {OPPOSITE}.\n"}, "project": "shop"}
    whole = owner.post("rules/preview", **sources)
    monkeypatch.setattr(holds, "SECONDS_OF_JUDGING", 0)
    first = owner.post("rules/preview", **sources)
    assert (first["next"], first["conflicts"]) == (1, [])
    assert "Only 1 of 3 entries" in first["notes"][-1]
    remote = Remote(SimpleNamespace(ask_patiently=lambda path, agent, body: owner.post(path, **body)))
    assert len(whole["conflicts"]) == 1
    assert remote.preview(**sources) == whole


def test_the_judges_cache_is_pruned_and_recalls_vectors_are_not(owner, work, monkeypatch):
    owner.write_all([f"Service {number} listens on port {8000 + number}" for number in range(5)])
    for number in range(4):
        compare(f"{R} on host {number}", f"{OPPOSITE} on host {number}")
    monkeypatch.setattr(cache, "MOST_KEPT", 2)
    work(jobs.PRUNE)
    assert (PairScore.objects.count(), Vector.objects.count()) == (2, 2 + 5)
    assert compare(f"{R} on host 0", f"{OPPOSITE} on host 0").is_conflict
