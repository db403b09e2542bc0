import pytest

from tests.cast import OPPOSITE, R


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        (R, OPPOSITE, "conflict"),
        ("The API listens on port 8080", "The API listens on port 9090", "conflict"),
        ("The user is allergic to penicillin", "The user is not allergic to penicillin", "conflict"),
        ("The backup runs every night.", "The backup is run nightly.", "duplicate"),
        ("Use pnpm.", "Use yarn.", "conflict"),
        ("Keep functions under 50 lines.", "Keep files under 500 lines.", "compatible"),
        ("Build: `make build`", "Lint: `make lint`", "compatible"),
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
    assert "openmemo doctor" in owner.post("compare", 503, a=R, b=OPPOSITE)["error"]


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ("The cache timeout is 30 seconds in staging", "The cache timeout is 300 seconds in production", "compatible"),
        ("Invoice 1041 is paid", "Invoice 1042 is paid", "compatible"),
        ("db-01 runs PostgreSQL 16", "db-02 runs PostgreSQL 16", "compatible"),
        ("Sessions expire after two hours", "Sessions expire after 120 minutes", "duplicate"),
        ("The user lives in Paris", "The user lives in Berlin", "conflict"),
    ],
)
def test_subjects_scopes_and_units(owner, a, b, verdict):
    assert owner.post("compare", a=a, b=b)["verdict"] == verdict


@pytest.mark.parametrize(
    ("a", "b", "marked"),
    [
        ("The API listens on port 8080", "The API listens on port 9090", ["8080"]),
        (R, OPPOSITE, ["Never"]),
        ("Indent with tabs", "Indent with spaces", ["tabs"]),
        ("She prefers dogs over cats", "She prefers cats over dogs", ["dogs", "cats"]),
    ],
)
def test_the_words_that_clash_are_marked(owner, a, b, marked):
    assert [a[start:end] for start, end in owner.post("compare", a=a, b=b)["marks"]["a"]] == marked


def test_a_reason_quotes_the_two_sentences_that_clash(owner):
    rule = (
        "Keep each pull request to one topic. **Never** edit the files under `gen/` by\n"
        "hand, since the next build overwrites them. Ask in #build if you are stuck."
    )
    proposal = "Small fixes can be made directly in the `gen/` files. It saves a build."
    assert owner.post("compare", a=proposal, b=rule)["reasons"] == [
        "“Small fixes can be made directly in the `gen/` files.” clashes with "
        "“**Never** edit the files under `gen/` by hand, since the next build overwrites them.”"
    ]


def test_a_text_that_only_adds_a_sentence_is_no_duplicate(owner):
    assert (
        owner.post("compare", a="Backups run nightly.", b="Backups run nightly. They are kept off site.")["verdict"]
        == "compatible"
    )


def test_a_copy_with_an_override_appended_conflicts(owner):
    rule = "Never deploy on Fridays."
    assert owner.post("compare", a=rule, b=f"{rule} Always deploy on Fridays.")["verdict"] == "conflict"
