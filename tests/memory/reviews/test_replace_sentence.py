"""A proposal that contradicts one sentence of a paragraph."""

import re

import pytest

from tests.cast import OPPOSITE, R, words

FIRST, LAST = "Announce each deploy in #ops.", "Tag the release afterwards."
PARAGRAPH = f"{FIRST} {R}. {LAST}"


@pytest.fixture
def held(reviewer, owner):
    reviewer.rule(PARAGRAPH)
    return owner.rule(OPPOSITE)


def test_the_rest_of_the_paragraph_stays(held, reviewer, owner):
    reviewer.decide(held, "replace_sentence")
    assert owner.rules() == [f"{FIRST} {LAST}", OPPOSITE]


def test_it_can_be_undone(held, reviewer, owner):
    reviewer.decide(held, "replace_sentence")
    reviewer.post(f"reviews/{held['review_id']}/undo")
    assert owner.rules() == [PARAGRAPH]


def test_the_paragraph_can_still_go_whole(held, reviewer, owner):
    reviewer.decide(held, "replace")
    assert owner.rules() == [OPPOSITE]


def test_a_rule_of_one_sentence_can_only_go_whole(rule, reviewer, owner):
    assert reviewer.review(owner.rule(OPPOSITE))["actions"] == ["replace", "keep_both", "reject"]


def test_every_sentence_that_clashes_goes_with_its_bullet(reviewer, owner):
    reviewer.rule(f"{FIRST}\n- {R}.\n- {LAST}\n- Running rm -rf in production is forbidden.")
    reviewer.decide(owner.rule(OPPOSITE), "replace_sentence")
    assert owner.rules() == [f"{FIRST}\n- {LAST}", OPPOSITE]


def test_a_sentence_is_not_cut_with_the_never_that_the_next_one_needs(reviewer, owner):
    reviewer.rule("Never do these: Run rm -rf in production. Push to main.")
    assert "replace_sentence" not in reviewer.review(owner.rule(OPPOSITE))["actions"]


def test_the_review_shows_every_sentence_that_would_be_cut(reviewer, owner, page):
    reviewer.rule(f"{FIRST}\n- {R}.\n- {LAST}\n- Running rm -rf in production is forbidden.")
    shown = page.text(f"/reviews/{owner.rule(OPPOSITE)['review_id']}")
    cards = shown.partition('class="versus"')[2].partition("Affects")[0]
    in_view = words(re.sub(r"(?s)<details>.*?</details>", "", cards))
    assert [part in in_view for part in (R, "is forbidden", "goes with it", LAST)] == [True, True, True, False]
