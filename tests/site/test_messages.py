"""A message says what happened, in the dashboard and the admin alike."""

import re

import pytest
from django.utils import timezone

from governance import constitution
from tests.cast import R, Visitor, amend, notices, words

UNCHANGED = [("info", "Nothing differs from what is stored.")]
FORM = {"content": R, "mandatory": "on", "collection": "rule", "priority": "medium", "visibility": "shared"}


@pytest.fixture
def desk(admin):
    return Visitor(admin)


def policy(**changes):
    now = constitution.current()
    settings = {name: value for part in now.policy.values() for name, value in part.items()} | changes
    form = {name: " ".join(value) if isinstance(value, list) else value for name, value in settings.items()}
    return form | {"version": now.number}


def test_deleting_a_critical_rule_in_the_admin_waits_for_a_person(desk, admin, owner):
    rule = admin.rule(priority="critical")
    amend(conflicts={"second_approver": True})
    [(level, said)] = desk.told(f"/admin/memory/cell/{rule['id']}/delete/", post="yes")
    assert (level, said.startswith("This waits for a person")) == ("warning", True)
    assert owner.rules() == [R]


def test_deleting_a_rule_in_the_admin_says_that_its_history_is_kept(desk, rule):
    assert desk.told(f"/admin/memory/cell/{rule['id']}/delete/", post="yes") == [
        ("success", "Deleted. Its history is kept.")
    ]


def test_an_unchanged_form_in_the_admin(desk, owner):
    path = f"/admin/governance/agent/{owner.key.principal_id}/change/"
    assert desk.told(path, as_shown(desk.text(path)), description="", is_active="on") == UNCHANGED


@pytest.mark.parametrize("path", ["/cells/new", "/admin/memory/cell/add/"])
def test_a_rule_whose_expiry_has_passed(desk, path):
    said = desk.told(path, FORM, expires_at="2020-01-01T00:00")
    assert said == [("warning", "This is saved, but its expiry has passed, so no agent gets it.")]


def test_an_unchanged_constitution(desk):
    assert desk.told("/settings/constitution", policy()) == UNCHANGED


def test_the_audit_log_names_each_setting_of_an_amendment(desk):
    old = constitution.current().recall.budget
    assert desk.told("/settings/constitution", policy(budget=123, second_approver=True))[0][0] == "success"
    shown = words(desk.text("/audit"))
    assert f"recall.budget: {old} → 123" in shown
    assert "conflicts.second_approver: no → yes" in shown
    assert f'""recall.budget"": {{""new"": 123, ""old"": {old}}}' in desk.get("/audit?csv=1").getvalue().decode()


@pytest.mark.parametrize(
    ("change", "said"),
    [({"order": ["fact", "decision"]}, "Must list at least 6."), ({"confidence_gap": 7}, "Must be at most 1.")],
)
def test_the_constitutions_limits_are_in_words(desk, change, said):
    assert notices(desk.refused("/settings/constitution", policy(**change))) == [said]


def test_no_error_begins_with_a_fields_name(desk):
    [said] = notices(desk.refused("/imports", project="shop"))
    assert said[0].isupper()


def test_the_admin_deletes_only_the_version_that_it_showed(owner, admin):
    cell, desk = owner.write("Seen text"), Visitor(admin)
    shown = desk.get(f"/admin/memory/cell/{cell['id']}/delete/")["Location"]
    owner.edit(cell, content="Unseen text")
    assert desk.told(shown, post="yes")[0][0] == "error"
    assert owner.listed() == ["Unseen text"]


def test_waking_a_deleted_entry_promises_nothing(owner, page):
    owner.delete(cell := owner.write("A note"))
    assert page.told(f"/cells/{cell['id']}/tend", action="wake") == [("info", "It is deleted, so no agent gets it.")]


def test_a_restore_that_changes_nothing_says_so(admin):
    path = f"snapshots/{admin.post('snapshots', label='Now')['id']}/restore"
    assert Visitor(admin).told(f"/{path}", token=admin.post(path)["token"]) == [("info", "Nothing changed.")]


def test_the_present_minute_has_come(owner, page):
    shown = page.text(f"/agents/{owner.key.principal_id}", at=f"{timezone.now():%Y-%m-%dT%H:%M}")
    assert "has not come yet" not in shown


def test_a_revert_says_whom_the_entry_now_reaches(owner, page):
    owner.edit(cell := owner.write("A note", visibility="shared"), visibility="private")
    [(_, said)] = page.told(f"/cells/{cell['id']}/revert", version=2, to_version=1)
    assert said == "Saved as a new version. It reached owner. Now it reaches every agent."


def as_shown(page):
    """What a browser would send of the hidden fields that say what a form showed."""
    return dict(re.findall(r'name="(initial-\w+)"(?: value="([^"]*)")?', page))


def test_an_old_admin_form_does_not_undo_a_deactivation(owner, admin):
    desk, path = Visitor(admin), f"/admin/governance/agent/{owner.key.principal_id}/change/"
    form = as_shown(desk.text(path))
    desk.told(path, form)
    desk.told(path, form, is_active="on", description="Ships releases")
    owner.get("cells", 403)
    assert "Ships releases" in desk.text(path)


def test_old_repository_settings_change_only_what_was_touched(admin):
    desk, path = Visitor(admin), "/code/repositories/shop/settings"
    admin.post("code/repositories", name="shop")
    form = as_shown(desk.text(path)) | {"project": "shop", "is_active": "on"}
    desk.told(path, form, project="secret", excludes="vault/"), desk.told(path, form, branch="release")
    saved = admin.get("code/repositories/shop")
    assert (saved["project"], saved["excludes"], saved["branch"]) == ("secret", ["vault/"], "release")
