from datetime import timedelta

import pytest
from django.test import Client

from governance import enrolment
from governance.errors import Conflict
from governance.models import Key
from tests.cast import Caller, Visitor, at_once


def enrol(token):
    return Client().post("/api/v1/enrol", {"token": token, "machine": "desk"}, "application/json")


def test_a_token_works_once(viewer):
    token = enrolment.invite(actor=viewer.actor, agent_name="laptop")
    made, refused = sorted(
        at_once(lambda: enrol(token), lambda: enrol(token)), key=lambda response: response.status_code
    )
    assert made.json()["responsible"] == "viewer"
    assert refused.json()["code"] == "used_token"
    agent = Caller(made.json()["key"])
    assert agent.get("whoami")["name"] == "laptop"


def test_the_person_who_enrolled_an_agent_may_revoke_its_key(viewer, reviewer):
    token = enrolment.invite(actor=viewer.actor, agent_name="laptop")
    agent = Caller(enrol(token).json()["key"])
    [key] = Key.objects.filter(label="desk")
    assert Visitor(reviewer).post(f"/keys/{key.id}/revoke").status_code == 403
    assert agent.get("whoami")["name"] == "laptop"
    Visitor(viewer).post(f"/keys/{key.id}/revoke")
    agent.get("whoami", 401)


def test_nobody_gets_a_key_to_anothers_agent(viewer, reviewer, owner):
    first, second = (enrolment.invite(actor=person.actor, agent_name="laptop") for person in (viewer, reviewer))
    assert [enrol(token).status_code for token in (first, second)] == [201, 409]
    for name in ("owner", "default", "laptop"):
        with pytest.raises(Conflict):
            enrolment.invite(actor=reviewer.actor, agent_name=name)
    assert enrol(enrolment.invite(actor=viewer.actor, agent_name="laptop")).status_code == 201


def test_a_changed_token_is_refused(viewer):
    token = enrolment.invite(actor=viewer.actor, agent_name="laptop")
    assert enrol(token[1:]).json()["code"] == "unknown_token"


def test_an_old_token_is_refused(viewer, monkeypatch):
    token = enrolment.invite(actor=viewer.actor, agent_name="laptop")
    monkeypatch.setattr(enrolment, "LIFETIME", timedelta(seconds=-1))
    assert enrol(token).json()["code"] == "expired_token"


def test_only_an_admin_enrols_a_name_that_has_grants(viewer, reviewer, admin):
    reviewer.write("Releases go out on Tuesdays", tags={"editors": ["release-bot"]})
    with pytest.raises(Conflict, match="only an admin"):
        enrolment.invite(actor=viewer.actor, agent_name="Release-Bot")
    assert enrol(enrolment.invite(actor=admin.actor, agent_name="release-bot")).status_code == 201


def test_an_admins_revocation_cannot_be_undone_by_enrolling_again(viewer, admin):
    enrol(enrolment.invite(actor=viewer.actor, agent_name="laptop"))
    Visitor(admin).post(f"/keys/{Key.objects.get(label='desk').id}/revoke")
    with pytest.raises(Conflict, match="only an admin"):
        enrolment.invite(actor=viewer.actor, agent_name="laptop")
