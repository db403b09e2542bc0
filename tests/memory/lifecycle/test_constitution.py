import json
from dataclasses import fields
from pathlib import Path

import pytest

from governance import constitution
from tests.cast import Visitor
from tests.governance.test_dashboard import filled


def patch(caller, expect, **body):
    return caller.call("PATCH", "constitution", body, None, expect)


def test_the_file_the_schema_the_code_and_the_page_of_docs_agree():
    constitution.check(constitution.DEFAULTS)
    written, built = (
        (Path(__file__).parents[3] / "docs/constitution.md").read_text(),
        constitution.Constitution.build(0, {}),
    )
    for part, keys in constitution.DEFAULTS.items():
        assert {field.name for field in fields(getattr(built, part))} == set(keys)
        for name, value in keys.items():
            default = "" if isinstance(value, list) else json.dumps(value).strip('"') + " |"
            assert f"| `{part}.{name}` | {default}" in written


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"conflicts": {"confidence_gap": 0}}, "confidence_gap"),
        ({"recall": {"budget": "10"}}, "budget"),
        ({"recall": {"budgets": 10}}, "recall"),
        ({"nothing": {}}, "changes"),
        ({"recall": 7}, "changes"),
        ({"priority": {"order": ["fact"] * 6}}, "order"),
        ({"noise": {"words": ["Two words"]}}, "words"),
    ],
)
def test_a_bad_amendment_names_its_key(admin, changes, field):
    assert list(patch(admin, 400, changes=changes)["fields"]) == [field]


def test_only_admins_amend(reviewer, owner):
    for caller in (reviewer, owner):
        patch(caller, 403, changes={"recall": {"budget": 1}})


def test_of_two_amendments_from_one_version_only_the_first_counts(admin, owner):
    patch(admin, 200, changes={"recall": {"budget": 1}}, version=0)
    patch(admin, 409, changes={"recall": {"budget": 2}}, version=0)
    assert owner.get("constitution")["policy"]["recall"]["budget"] == 1


def test_the_preview_tries_every_part_and_saves_nothing(admin, owner, rule):
    owner.write("Servus")
    owner.write("The mail port is 25")
    owner.post("beliefs/believe", claim="It will rain", evidence=[{"source_ref": "sky", "content": "Clouds"}])
    page = Visitor(admin)
    changes = {"words": "servus", "hold": "overlap", "keyword_weight": 1, "fact_half_life": 1, "query": "mail port"}
    shown = page.post(
        "/settings/constitution", filled(page, "/settings/constitution") | changes | {"preview": "1"}
    ).text
    for said in ("1 would have been filtered", "Of 1 rules in force", "1. The mail port is 25 (now 1)", "1 beliefs"):
        assert said in shown
    assert constitution.current().number == 0
