import pytest

from governance import schedules
from governance.models import Job
from memory import jobs
from memory.contradictions import checks
from tests.cast import DEPLOY, OPPOSITE, R, amend

OLD, NEW = "The API listens on port 8080", "The API listens on port 9090"


@pytest.fixture
def queued(owner, reviewer, work):
    owner.write_all([OLD, NEW])
    work()
    [review] = reviewer.open_reviews(kind="contradiction")
    return {"review_id": review["id"]}


def test_a_gap_of_exactly_015_supersedes_the_weaker_reversibly(owner, reviewer, work, page):
    old, new = owner.write(OLD, confidence=0.8), owner.write(NEW, confidence=0.95)
    assert "2 entries wait to be checked" in page.text("/contradictions")
    work()
    assert owner.recalled("API port") == [NEW]
    assert reviewer.open_reviews() == []
    assert reviewer.read(old)["superseded_by"] == new["id"]
    assert owner.read(new)["supersedes"] == [old["id"]]
    assert "Bring it back" in page.text("/contradictions", agent="owner")
    assert "No contradiction matches" in page.text("/contradictions", scene="other")
    page.post(f"/cells/{old['id']}/revert", {"version": 2, "to_version": 1})
    work()
    assert owner.listed() == [OLD, NEW]
    assert len(reviewer.open_reviews()) == 1


@pytest.mark.parametrize(
    ("weak", "strong"),
    [
        ({"confidence": 0.81}, {}),
        ({"by": "teammate", "visibility": "shared"}, {"visibility": "shared"}),
        ({"by": "reviewer"}, {"by": "reviewer"}),
        ({"visibility": "shared"}, {}),
        ({}, {"tags": {"project": ["a"]}}),
        ({"scene": "ticket-1"}, {"scene": "ticket-2"}),
        ({}, {"expires_at": "2999-01-01T00:00:00Z"}),
        ({"content": f"{OLD}. It is owned by the platform team."}, {}),
        ({"lock": {"protected": True}}, {}),
        ({"lock": {"priority": "critical"}}, {}),
    ],
)
def test_otherwise_both_stay_and_a_review_opens(request, reviewer, work, weak, strong):
    for fields in ({"content": OLD, "confidence": 0.5} | weak, {"content": NEW, "confidence": 0.95} | strong):
        lock = fields.pop("lock", None)
        cell = request.getfixturevalue(fields.pop("by", "owner")).write(**fields)
        if lock:
            reviewer.edit(cell, **lock)
    work()
    assert len(reviewer.listed()) == 2
    assert len(reviewer.open_reviews()) == 1


@pytest.mark.parametrize("setting", [{"supersede_weaker": False}, {"confidence_gap": 0.5}])
def test_the_constitution_decides(owner, work, setting):
    amend(conflicts=setting)
    owner.write_all([{"content": OLD, "confidence": 0.6}, {"content": NEW, "confidence": 1}])
    work()
    assert owner.listed() == [OLD, NEW]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"content": "Dana is CTO of Acme"}, {"content": "Dana administers Acme's GitHub"}),
        ({"content": f"{OLD} in staging"}, {"content": f"{NEW} in production"}),
        ({"scene": "staging"}, {"scene": "production"}),
        ({"tags": {"situation": ["staging"]}}, {"tags": {"situation": ["production"]}}),
        ({"tags": {"project": ["a"]}}, {"tags": {"project": ["b"]}}),
        ({"cell_type": "conversation"}, {}),
        ({"agent_id": "a"}, {"agent_id": "b"}),
    ],
)
def test_what_is_no_conflict_and_no_merge(backend, reviewer, work, a, b):
    backend.write(**{"content": OLD, "confidence": 0.5} | a)
    backend.write(**{"content": NEW, "confidence": 1} | b)
    work()
    assert len(reviewer.listed()) == 2
    assert reviewer.open_reviews() == []


def test_recall_marks_both(queued, owner):
    first, second = owner.post("recall", query="API port")["results"]
    assert first["conflicts"] == [second["id"]]
    assert second["conflicts"] == [first["id"]]
    assert owner.post("context", text="API port")["block"].count("contradicted by another entry") == 2
    assert owner.get("/api/stats")["unresolved_conflicts"] == 1


def test_a_conflict_with_a_hidden_cell_leaves_no_mark(owner, teammate, reviewer, work):
    owner.write(OLD, visibility="shared")
    teammate.write(NEW)
    work()
    assert [hit["conflicts"] for hit in owner.post("recall", query="API port")["results"]] == [[]]
    assert owner.get("reviews")["results"] == []
    assert owner.get("/api/stats")["unresolved_conflicts"] == 0
    first, second = teammate.post("recall", query="API port")["results"]
    assert (first["conflicts"], second["conflicts"]) == ([second["id"]], [first["id"]])


@pytest.mark.parametrize(
    ("action", "content", "left"),
    [
        ("keep_older", None, [OLD]),
        ("keep_newer", None, [NEW]),
        ("keep_both", None, [OLD, NEW]),
        ("merge", "Both ports work", ["Both ports work"]),
    ],
)
def test_each_decision(queued, reviewer, owner, work, page, action, content, left):
    assert "<mark>9090</mark>" in page.text(f"/reviews/{queued['review_id']}")
    reviewer.decide(queued, action, content=content)
    work()
    assert owner.listed() == left
    assert reviewer.open_reviews() == []
    hits = owner.post("recall", query="API ports")["results"]
    assert sorted(hit["content"] for hit in hits) == left
    assert not any(hit["conflicts"] for hit in hits)
    assert "<mark>9090</mark>" in page.text(f"/reviews/{queued['review_id']}")


def test_keep_both_is_remembered_for_the_two_texts(queued, reviewer, teammate, work):
    reviewer.decide(queued, "keep_both")
    teammate.write_all([OLD, NEW])
    work()
    assert reviewer.open_reviews() == []


def test_a_merge_needs_its_text_and_no_other_action_takes_one(queued, reviewer):
    assert "content" in reviewer.decide(queued, "merge", 400)["fields"]
    assert "content" in reviewer.decide(queued, "keep_both", 400, content="Lost")["fields"]


def test_an_edit_closes_the_review_and_is_checked_again(queued, owner, reviewer, work):
    token, older = reviewer.review(queued)["token"], owner.get("cells")["results"][0]
    owner.edit(older, content="The API listens on port 7070")
    reviewer.decide(queued, "keep_older", 409, token)
    work()
    [review] = reviewer.open_reviews()
    assert review["conflicts"][0]["reasons"] == [
        "“The API listens on port 7070” clashes with “The API listens on port 9090”"
    ]


def test_a_memory_never_displaces_a_rule(rule, owner, reviewer, work):
    owner.write(OPPOSITE, confidence=1)
    work()
    assert owner.rules() == [R]
    assert reviewer.open_reviews(kind="contradiction")[0]["actions"] == ["keep_older", "keep_both"]


def test_rules_come_first_in_the_queue(rule, owner, work, page):
    owner.write(OPPOSITE, confidence=1)
    work()
    owner.rule("Sign your commits")
    assert owner.rules() == [R]
    listed = page.get("/reviews").context["listings"]
    assert [listing.review.kind for listing, _ in listed] == ["proposal", "contradiction"]


@pytest.mark.parametrize("fold", [True, False])
def test_a_reworded_duplicate_is_folded_and_adds_no_trust(owner, teammate, reviewer, work, fold):
    amend(conflicts={"fold_duplicates": fold})
    first = owner.write("The backup runs every night.", visibility="shared")
    second = owner.write("The backup is run nightly.", visibility="shared", confidence=1)
    teammate.write("The backup runs every night.", visibility="shared")
    work()
    kept = owner.read(first)
    assert (kept["confidence"], kept["supersedes"]) == (0.8, [second["id"]] * fold)
    assert len(reviewer.listed()) == 3 - fold


def test_the_audit_finds_what_the_check_at_the_time_missed(rule, reviewer, owner, work, monkeypatch, page):
    with monkeypatch.context() as patch:
        patch.setattr("memory.rules.rivals.PAIRS_AT_MOST", 0)
        reviewer.rule(OPPOSITE, DEPLOY | {"project": ["a"]})
    work()
    assert reviewer.open_reviews() == []
    assert work(jobs.AUDIT) == 2
    assert work() == 2
    assert work(jobs.AUDIT) == 0
    [review] = reviewer.open_reviews(kind="rule_conflict")
    assert review["actions"] == ["keep_older", "keep_both"]  # The newer reaches only one project.
    reviewer.decide({"review_id": review["id"]}, "keep_older")
    assert owner.rules(tags=DEPLOY | {"project": ["a"]}) == [R]
    assert "will audit 1 rules" in page.post("/contradictions", follow=True).text


def test_the_backlog_waits_for_the_judge_without_using_up_attempts(owner, work, without):
    owner.write(OLD)
    without("judge")
    for _ in range(checks.MOST_ATTEMPTS):
        assert work() == 0
    assert checks.backlog().waiting == 1


def test_the_backlog_gives_up_on_a_cell_that_keeps_failing(owner, work, monkeypatch):
    owner.write(OLD)
    monkeypatch.setattr(checks, "check", lambda cell, auditing: 1 / 0)
    for _ in range(checks.MOST_ATTEMPTS):
        with pytest.raises(ZeroDivisionError):
            work()
    assert work() == 0
    assert checks.backlog().failed == 1


def test_a_job_is_never_queued_twice(store, sql):
    Job(jobs.CHECK).save()
    for _ in range(3):
        schedules.wake(jobs.CHECK)
    assert sql.execute("SELECT count(*) FROM django_q_ormq").fetchone() == (1,)


@pytest.mark.parametrize(
    ("weak", "strong"),
    [
        ({"content": "The project uses Django"}, {"content": "The project uses Celery"}),
        (
            {"content": OLD, "observed_at": "2025-06-01T00:00:00Z"},
            {"content": NEW, "observed_at": "2025-01-01T00:00:00Z"},
        ),
    ],
)
def test_an_item_of_a_list_or_later_news_is_never_superseded_unasked(owner, work, weak, strong):
    owner.write_all([weak | {"confidence": 0.5}, strong | {"confidence": 0.95}])
    work()
    assert len(owner.listed()) == 2


def test_memories_that_are_only_about_the_same_thing_open_no_review(owner, reviewer, work):
    owner.write("The connection pool on db-01 was exhausted by the new invoice worker.")
    owner.write("We rolled back 4.18 and capped the invoice worker at 10 connections.")
    assert work() == 2
    assert reviewer.open_reviews() == []
