import re

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from governance import enrolment, groups, keys, people
from governance.errors import Unauthenticated
from governance.models import Agent, Person, Webhook
from tests.cast import Caller, Visitor, notices, values, words


@pytest.fixture
def desk(admin):
    return Visitor(admin)


@pytest.fixture
def leaver(store):
    return Caller.person("leaver", "admin")


def change(desk, caller, action):
    return desk.told(f"/people/{caller.key.principal.person.id}", action=action)


def members():
    return {name: list(map(str, agents)) for name, agents in groups.members_by_group().items()}


def test_the_keys_that_a_deactivated_admin_made_are_listed_to_revoke(desk, leaver):
    key, secret = keys.create_key(actor=leaver.actor, agent_name="bot")
    [(_, said)] = change(desk, leaver, "deactivate")
    assert "Keys of theirs that were revoked: 1. Keys that they made for others still work: 1." in said
    assert str(key) in desk.text("/people")
    Caller(secret).get("whoami")
    desk.told(f"/keys/{key.id}/revoke", from_people="")
    assert "Keys that deactivated people made" not in desk.text("/people")


@pytest.mark.parametrize("by", ["this release", "the first release"])
def test_activating_someone_again_revives_no_session_or_key(desk, leaver, by):
    their_browser = Visitor(leaver)
    if by == "this release":
        change(desk, leaver, "deactivate")
    else:
        Person.objects.filter(name="leaver").update(is_active=False)
    change(desk, leaver, "activate")
    assert their_browser.get("/people").status_code == 302
    leaver.get("whoami", 401)
    assert desk.get("/people").status_code == 200


def test_activating_someone_again_revives_no_invitation(admin):
    link = people.invite(actor=admin.actor, name="guest", role="viewer")
    for is_active in (False, True):
        people.update_person(actor=admin.actor, person=people.find_person("guest"), is_active=is_active)
    assert Client().get(link).status_code == 403


def test_what_changes_nothing_says_so(desk, leaver, owner):
    assert change(desk, leaver, "activate")[0][0] == "info"
    assert desk.told("/account")[0][0] == "info"
    assert [desk.told(f"/keys/{owner.key.id}/revoke")[0][0] for _ in range(2)] == ["success", "info"]


def test_a_reload_after_a_reset_leaves_the_link_working(desk, leaver):
    shown = desk.post(f"/people/{leaver.key.principal.person.id}", {"action": "reset"}, follow=True)
    link = re.search(r"/join/[\w/-]+", shown.text)[0]
    assert shown.redirect_chain == [("/people", 302)]
    assert link not in desk.text("/people")
    assert Client().get(link).status_code == 200


def test_a_new_key_is_shown_once_and_never_stored(desk):
    reply = desk.post("/agents", {"kind": "agent", "agent": "bot"})
    stored = str([session.get_decoded() for session in Session.objects.all()])
    secret = re.search(r"om_\w{64}", desk.text(reply.url))[0]
    assert secret not in stored + desk.text(reply.url)


def test_a_new_group_cannot_take_an_existing_name(desk, admin, owner, teammate):
    admin.post("groups", name="crew", members=["owner"])
    assert "A group of that name exists" in notices(desk.refused("/groups", name="Crew", members="teammate"))[0]
    assert members() == {"crew": ["owner"]}


def test_members_may_be_on_one_line(desk, owner, teammate):
    assert desk.told("/groups", name="crew", members="owner, teammate") == [
        ("success", "Created the group crew. Joined: owner, teammate.")
    ]


def test_an_unknown_member_is_confirmed_first(desk, owner):
    asked = desk.refused("/groups", name="crew", members="owner, newcomer")
    assert "No agent is known as: newcomer." in words(asked)
    assert not Agent.objects.filter(name="newcomer").exists()
    desk.told("/groups", name="crew", members="owner, newcomer", confirmed=values(asked, "confirmed"))
    assert members() == {"crew": ["newcomer", "owner"]}


def test_an_edit_of_a_group_does_not_undo_another(desk, admin, owner, teammate):
    admin.post("groups", name="crew", members=["owner"])
    basis = desk.value("/groups", "basis", name="crew")
    admin.post("groups", name="crew", members=["teammate"])
    desk.refused("/groups?name=crew", members="", basis=basis)
    said = desk.told("/groups?name=crew", members="", basis=desk.value("/groups", "basis", name="crew"))
    assert said == [("success", "Saved the group crew. Left: teammate.")]


def test_a_second_webhook_leaves_the_first_as_it_is(desk):
    for path in ("one", "two"):
        desk.told("/settings/notifications", url=f"https://hooks.example.com/{path}", events="review.opened")
    desk.refused("/settings/notifications", url="https://hooks.example.com/one", events="review.opened")
    assert Webhook.objects.count() == 2


def test_an_enrolment_token_stays_dead_after_activation(admin, reviewer):
    token = enrolment.invite(actor=reviewer.actor, agent_name="laptop")
    for is_active in (False, True):
        people.update_person(actor=admin.actor, person=reviewer.key.principal.person, is_active=is_active)
    with pytest.raises(Unauthenticated, match="deactivated"):
        enrolment.enrol(token)
    assert enrolment.enrol(enrolment.invite(actor=reviewer.actor, agent_name="laptop"))[0].principal.name == "laptop"


def test_a_person_returns_with_the_role_that_is_chosen(admin, reviewer):
    desk, path = Visitor(admin), f"/people/{reviewer.key.principal.person.id}"
    desk.told(path, action="deactivate", role="reviewer")
    assert desk.told(path, action="activate", role="viewer") == [
        ("success", "reviewer is active, with the role of viewer.")
    ]
