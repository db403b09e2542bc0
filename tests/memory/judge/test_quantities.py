import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.judge import prompts
from memory.judge.quantities import aligned, differing, quantities


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("90 seconds", "1.5 min"),
        ("half an hour", "30 minutes"),
        ("twenty-five", "25"),
        ("1 GB", "1024MB"),
        ("$5k", "5,000 dollars"),
        ("3 pm", "15:00"),
        ("noon", "12 p.m"),
        ("2024-03-05", "5th of March, 2024"),
        ("March 5", "2024-03-05"),
        ("twice", "2 times"),
        ("15%", "fifteen percent"),
        ("a 30-day", "a 1 month"),
    ],
)
def test_equal_quantities_are_spelled_alike(a, b):
    assert aligned(f"It is {a} now", f"It is {b} now") == f"It is {a} now"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("50 mg", "50 g"),
        ("8080", "9090"),
        ("3 am", "3 pm"),
        ("3.1", "3.10"),
        ("v1.2.3", "v1.2.4"),
        ("7 days", "two weeks"),
    ],
)
def test_unequal_ones_are_paired(a, b):
    assert [(a[slice(*x.span)], b[slice(*y.span)]) for x, y in differing(a, b)] == [(a, b)]


def test_identifiers_are_no_quantities():
    assert quantities("db-01, s3, #12, PAY-318, a1b2 and src/2/x") == []


PIECES = [
    "one",
    "a",
    "hundred",
    "5",
    "1,000",
    ":30",
    "pm",
    "May",
    "$",
    "%",
    "-",
    ".",
    "half an hour",
    "never",
    " ",
    " ",
    "٣",
    "ſix",
]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)


@given(TEXTS, TEXTS)
def test_what_the_model_reads_does_not_depend_on_the_order(a, b):
    assert prompts.pair(a, b) == prompts.pair(b, a)
    assert differing(a, a) == []
