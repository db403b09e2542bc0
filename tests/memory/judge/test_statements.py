import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.judge.statements import statements


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rebase often. Never merge main.", ["Rebase often.", "Never merge main."]),
        ("Use tabs\nSign commits", ["Use tabs", "Sign commits"]),
        (
            "Every change to the schema of the billing tables needs a\nDjango migration, e.g. for a column.",
            ["Every change to the schema of the billing tables needs a Django migration, e.g. for a column."],
        ),
        ("**Never** edit [the lock file](docs/lock.md).", ["Never edit the lock file."]),
        ("Print `Done. Bye` and `**kwargs`.", ["Print `Done. Bye` and `**kwargs`."]),
        ("Test with:\n\n```sh\nmake test\n```", ["Test with: `make test`"]),
        ("Be brief.\n```py\nnever = 1\nalways = 2\n```\n| a | b |\n|---|---|", ["Be brief."]),
        ("Be careful. Never:\n- amend\n- force push", ["Be careful.", "Never: amend", "Never: force push"]),
        ("Use the cache. Otherwise, rebuild.", ["Use the cache. Otherwise, rebuild."]),
        ("❌ Commit secrets", ["Do not: Commit secrets"]),
        ("[Testing > Unit] Mock the gateway.", ["Mock the gateway."]),
        ("[Never do these] Amend", ["[Never do these] Amend"]),
    ],
)
def test_statements_are_the_prose(text, expected):
    assert [statement.text for statement in statements(text)] == expected


PARTS = ["Use it", ". ", ":", "\n", "\n\n", "- ", "  ", "```", "`", "|", "**", "[a](b)", "。"]


@given(st.lists(st.sampled_from(PARTS)).map("".join))
def test_statements_lie_in_order_within_the_text(text):
    edges = [0, *(edge for statement in statements(text) for edge in statement.span), len(text)]
    assert edges == sorted(edges)
