"""An erasure removes the text or says where it stays, and touches nothing else."""

import unicodedata

import pytest

from memory.models import RuleImport
from tests.cast import Visitor

NAME = "José Núñez"
DECOMPOSED = unicodedata.normalize("NFD", NAME)


@pytest.fixture
def erase(admin):
    def run(cell, expect=None, **what):
        return admin.post(f"cells/{cell['id']}/erase", expect, reason="They asked", **what or {"text": NAME})

    return run


@pytest.mark.parametrize(("stored", "given"), [(DECOMPOSED, NAME), (NAME, DECOMPOSED), (DECOMPOSED.upper(), NAME)])
def test_any_unicode_form_is_erased(owner, admin, erase, stored, given):
    cell = owner.write(f"Call {stored}", metadata={"who": stored})
    erase(cell, text=given)
    assert {(version["content"], version["metadata"]["who"]) for version in admin.versions(cell)} == {
        ("Call [erased]", "[erased]")
    }


@pytest.mark.parametrize(
    "copy",
    [
        {"content": f"Ask {DECOMPOSED}"},
        {"content": NAME.upper()},
        {"content": "Ask", "session_id": f"chat {DECOMPOSED}"},
    ],
)
def test_another_entry_that_holds_it_is_listed(owner, teammate, erase, copy):
    other = teammate.write(**copy)
    assert other["id"] in str(erase(owner.write(f"Call {NAME}"))["elsewhere"])


def test_its_own_session_id_is_named(owner, erase):
    assert erase(owner.write(f"Call {NAME}", session_id=f"chat with {NAME}"))["remains_in"] == ["session_id"]


def test_erasing_everything_lists_another_agents_identical_entry(owner, teammate, erase):
    other = teammate.write(f"Call {DECOMPOSED}")
    [listed] = erase(owner.write(f"Call {NAME}"), everything=True)["elsewhere"]
    assert listed.endswith(other["id"])


def test_a_request_that_holds_it_is_listed(owner, rule, erase):
    asked = owner.propose(rule, content=f"Ask {NAME} first")
    assert asked["review_id"] in str(erase(owner.write(f"Call {NAME}"))["elsewhere"])


@pytest.mark.parametrize("what", [{"text": NAME}, {"everything": True}])
def test_only_an_import_that_holds_the_text_is_dropped(owner, admin, erase, what):
    for project, text in [("holding", f"- Call {DECOMPOSED}"), ("other", "- Sign your commits")]:
        admin.post("rules/imports", files={"AGENTS.md": text}, project=project)
    erase(owner.write(f"Call {NAME}"), **what)
    assert [row.project for row in RuleImport.objects.all()] == ["other"]


def test_it_takes_no_entry_from_those_whom_its_twin_does_not_reach(owner, teammate, erase):
    owner.write("Call [erased]")
    erase(owner.write(f"Call {NAME}", visibility="shared"), 409)
    assert teammate.listed() == [f"Call {NAME}"]


def test_what_changed_after_the_preview_is_not_erased(owner, admin, erase):
    desk, cell = Visitor(admin), owner.write(f"Call {NAME}")
    form = {"extent": "all", "reason": "They asked", "token": desk.value(path := f"/cells/{cell['id']}/erase", "token")}
    owner.edit(cell, content="Something that nobody has seen")
    assert "Something that nobody has seen" in desk.refused(path, form)
    erase(cell, 409, everything=True, token=form["token"])
    erase(cell, everything=True, token=admin.get(f"cells/{cell['id']}/erase")["token"])
    assert owner.listed() == []


def test_another_entry_that_is_tagged_with_the_name_is_listed(owner, teammate, admin):
    erased, tagged = owner.write("Call José Núñez"), teammate.write("A customer", tags={"person": ["José Núñez"]})
    [url] = admin.post(f"cells/{erased['id']}/erase", reason="Asked", text="José Núñez")["elsewhere"]
    assert url.endswith(tagged["id"])
