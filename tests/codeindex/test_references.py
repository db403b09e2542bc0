"""What a rule names is followed without being asked, and one review opens when it goes."""

import pytest

from codeindex import jobs
from tests.cast import words
from tests.codeindex.trees import on_branch

SHOP = {"project": ["shop"]}
RULE = "Deploy with `scripts/deploy.sh`, and sign in through `login()`."


@pytest.fixture
def follow(repo, work):
    def run(files=None):
        repo.change(files or {}), repo.scan(), work(jobs.FOLLOW)

    return run


@pytest.fixture
def named(repo, reviewer, follow):
    rule = reviewer.rule(RULE, SHOP)
    follow({"scripts/deploy.sh": "exit\n"})
    return rule


def only_review(reviewer):
    [review] = reviewer.open_reviews()
    return {"review_id": review["id"]}


def test_a_path_and_a_symbol_that_go_open_one_review_which_closes_if_they_return(reviewer, named, follow):
    follow({"app/auth.py": "def login(token):\n    return token\n"})
    assert reviewer.open_reviews() == []
    follow({"scripts/deploy.sh": None}), follow({"app/auth.py": "def enter():\n    pass\n"})
    assert reviewer.review(only_review(reviewer))["dead"] == ["scripts/deploy.sh", "login"]
    follow({"scripts/deploy.sh": "exit\n", "app/sessions.py": "def login():\n    pass\n"})
    assert (reviewer.open_reviews(), len(reviewer.versions(named))) == ([], 1)


@pytest.mark.parametrize(
    ("action", "text", "left"), [("still_true", None, [RULE]), ("edit", "Deploy by hand.", None), ("retire", None, [])]
)
def test_a_decision_is_not_asked_for_again_and_can_be_undone(reviewer, named, follow, page, action, text, left):
    follow({"scripts/deploy.sh": None})
    assert "Not in the code: scripts/deploy.sh" in words(page.text("/projects/shop"))
    reviewer.decide(review := only_review(reviewer), action, **({"content": text} if text else {})), follow()
    assert (reviewer.open_reviews(), reviewer.rules(tags=SHOP)) == ([], [text] if text else left)
    assert "Dead references" not in page.text("/projects/shop")
    reviewer.post(f"reviews/{review['review_id']}/undo"), follow()
    assert (only_review(reviewer), reviewer.rules(tags=SHOP)) == (review, [RULE])


def test_another_branch_in_the_folder_kills_nothing(reviewer, named, follow):
    follow({"scripts/deploy.sh": None} | on_branch("trial"))
    assert reviewer.open_reviews() == []


def test_what_was_never_there_is_only_listed(reviewer, follow, page):
    reviewer.rule("Seed with `scripts/seed.sh`, on a branch like `feat/name`, and call `json.loads()`.", SHOP)
    follow({"scripts/deploy.sh": "exit\n"})
    assert reviewer.open_reviews() == []
    assert "Not in the code: scripts/seed.sh Its own rules" in words(page.text("/projects/shop"))


def test_the_projects_page_lists_repeats_the_undelivered_and_the_largest(reviewer, owner, page):
    reviewer.rule("Write logs as JSON", {}), reviewer.rule("Write logs as JSON", SHOP, paths=["app/**"])
    reviewer.rule("Keep it short. " * 40, SHOP), owner.rules(tags=SHOP)
    shown = words(page.text("/projects/shop"))
    assert "Duplicates (1) Write logs as JSON Repeats an inherited rule" in shown
    assert "Never delivered (1) Write logs as JSON The largest (1)" in shown
