"""No decision on a contradiction takes a fact from some agent unnoticed."""

import pytest

from tests.cast import words

OLD, NEW, MERGED = (f"The API listens on port {port}" for port in (8080, 9090, "8080 or 9090"))
SHARED, LATER = {"visibility": "shared"}, "2999-01-01T00:00:00Z"


@pytest.fixture
def queue(owner, reviewer, work):
    def run(older, newer):
        owner.write(OLD, **older), owner.write(NEW, **newer), work()
        [review] = reviewer.open_reviews(kind="contradiction")
        return review | {"review_id": review["id"]}

    return run


@pytest.mark.parametrize("narrower", [{}, SHARED | {"tags": {"project": ["a"]}}])
def test_a_narrower_entry_cannot_displace_a_shared_one(queue, reviewer, teammate, page, narrower):
    review = queue(SHARED, narrower)
    assert review["actions"] == ["keep_older", "keep_both", "merge"]
    reviewer.decide(review, "keep_newer", 400)
    assert OLD in teammate.listed()
    assert "some who get the older would be left with neither" in words(page.text(f"/reviews/{review['id']}"))


def test_keeping_one_that_expires_is_warned_of(queue):
    review = queue({}, {"expires_at": LATER})
    assert "keep_newer" in review["actions"]
    assert review["cautions"] == ["The older is meant to last, and the newer is not."]


def test_a_merged_text_lasts_and_is_tagged_as_both(queue, reviewer, owner):
    review = queue({"tags": {"domain": ["billing"]}}, {"tags": {"skill": ["deploy"]}, "expires_at": LATER})
    reviewer.decide(review, "merge", content=MERGED)
    [merged] = owner.get("cells")["results"]
    assert (merged["content"], merged["expires_at"]) == (MERGED, None)
    assert merged["tags"] == {"domain": ["billing"], "skill": ["deploy"]}


def test_the_page_says_whom_a_merged_text_reaches(queue, page):
    shown = words(page.text(f"/reviews/{queue({}, SHARED | {'expires_at': LATER})['id']}"))
    assert "Reaches owner." in shown
    assert "Reaches every agent, until 2999-01-01 00:00 UTC." in shown
    assert "has the tags of both, and reaches every agent." in shown


def test_either_side_finds_the_review(queue, page):
    review = queue({}, {})
    for port in ("8080", "9090"):
        assert review["id"] in page.text("/reviews", q=port)
    assert review["id"] not in page.text("/reviews", q="7070")


def test_a_review_says_who_would_no_longer_edit(owner, reviewer, work):
    owner.write("The API listens on port 8080", visibility="shared", tags={"editors": ["teammate"]})
    owner.write("The API listens on port 9090", visibility="shared"), work()
    [review] = reviewer.open_reviews(kind="contradiction")
    assert review["cautions"] == ["The older is open to edits by teammate, and the newer is not."]
