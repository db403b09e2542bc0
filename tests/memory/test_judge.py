import pytest

from tests.cast import OPPOSITE, R


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        (R, OPPOSITE, "conflict"),
        ("The API listens on port 8080", "The API listens on port 9090", "conflict"),
        ("The user is allergic to penicillin", "The user is not allergic to penicillin", "conflict"),
        ("The backup runs every night.", "The backup is run nightly.", "duplicate"),
        (R, "Announce deploys in #ops", "compatible"),
        ("Dana is CTO of Acme", "Dana administers Acme's GitHub", "compatible"),
    ],
)
def test_verdicts_are_the_same_both_ways_round(owner, a, b, verdict):
    for first, second in ((a, b), (b, a)):
        reply = owner.post("compare", a=first, b=second)
        assert reply["verdict"] == verdict
        assert reply["reasons"]
        assert 0 <= reply["score"] <= 1


def test_the_clashing_words_are_marked_even_deep_in_a_long_text(owner):
    long = "Keep the changelog tidy. " * 50 + "The API listens on port 8080. Lunch is at noon."
    marks = owner.post("compare", a=long, b="The API listens on port 9090")["marks"]
    assert [long[start:end] for start, end in marks["a"]] == ["8080"]


def test_without_its_model_the_judge_says_so(owner, without):
    without("judge")
    assert "OPENMEMO_JUDGE_MODEL" in owner.post("compare", 503, a=R, b=OPPOSITE)["error"]
