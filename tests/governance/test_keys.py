import base64
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from governance import agents, keys, people
from governance.errors import Forbidden, Invalid
from governance.models import Agent, Key
from tests.cast import Caller, Visitor, refusals


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer om_wrong", "Basic !!!", "Token x", "Bearer é"])
def test_no_key_no_entry(store, header):
    response = Client().get("/api/v1/cells", headers={"Authorization": header})
    assert response.status_code == 401
    assert set(response.json()) == {"error", "code"}
    assert response["WWW-Authenticate"].startswith("Bearer")


def test_a_browser_session_is_no_key(admin):
    assert Visitor(admin).get("/api/v1/cells").status_code == 401


def test_the_key_may_be_the_password_of_http_basic(owner):
    header = "Basic " + base64.b64encode(f"anyone:{owner.secret}".encode()).decode()
    assert Client().get("/api/v1/cells", headers={"Authorization": header}).status_code == 200


def test_only_a_hash_is_stored(owner, sql):
    for table in ("governance_key", "governance_auditevent"):
        assert owner.secret[11:] not in str(sql.execute(f"SELECT * FROM {table}").fetchall())


def test_a_revoked_or_expired_key_is_refused_and_that_is_audited(owner, teammate, admin):
    keys.revoke_key(actor=admin.actor, key=owner.key)
    Key.objects.filter(pk=teammate.key.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    owner.get("cells", 401)
    teammate.get("cells", 401)
    assert refusals() == [("owner", "key.use", "revoked_key"), ("teammate", "key.use", "expired_key")]


def test_an_agent_key_acts_only_as_its_agent(owner):
    owner.write("Mine", agent_id="owner")
    owner.write("Theirs", 403, agent_id="teammate")
    owner.get("cells", 403, agent_id="teammate")
    assert refusals() == [("owner", "key.use", "wrong_agent")] * 2


def test_an_any_agent_key_cannot_be_an_agent_that_has_or_had_a_key(backend, owner, admin):
    backend.get("cells", 403, agent_id="owner")
    keys.revoke_key(actor=admin.actor, key=owner.key)
    backend.get("cells", 403, agent_id="owner")
    assert "agent_id" in backend.get("cells", 400, agent_id="OWNER")["fields"]


def test_an_any_agent_key_is_never_a_person(backend, reviewer):
    held = backend.rule(agent_id="reviewer")
    assert (held["outcome"], held["owner_kind"]) == ("held", "agent")


def test_a_personal_key_writes_as_the_person_whatever_agent_it_names(reviewer):
    assert reviewer.write("A note", agent_id="bot")["owner"] == "reviewer"


def test_a_change_of_role_counts_from_the_next_request(admin, reviewer):
    person = reviewer.key.principal.person
    people.update_person(actor=admin.actor, person=person, role="viewer", is_active=True)
    reviewer.write("A note", 403)


def test_a_deactivated_person_is_refused_from_the_next_request(admin, reviewer):
    person = reviewer.key.principal.person
    people.update_person(actor=admin.actor, person=person, role="viewer", is_active=False)
    assert reviewer.get("cells", 401)["code"] == "revoked_key"


def test_a_deactivated_agent_is_refused_from_the_next_request(admin, owner):
    agents.update_agent(actor=admin.actor, agent=Agent.objects.get(), description="", is_active=False)
    owner.get("cells", 403)


def test_only_admins_make_keys(reviewer):
    with pytest.raises(Forbidden):
        keys.create_key(actor=reviewer.actor, agent_name="bot")


def test_a_keys_tags_cannot_name_agents(store):
    with pytest.raises(Invalid):
        Caller.agent("bot", fixed_tags=["audience:other"])


def test_each_key_has_a_rate_limit_of_its_own(owner, teammate, settings, sql):
    settings.RATE_LIMIT = (2, 60)
    replies = [owner.send("GET", "cells") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 1 <= int(replies[2]["Retry-After"]) <= 60
    assert "2 requests in 60 s" in replies[2].json()["error"]
    teammate.get("cells", 200)
    sql.execute("UPDATE governance_keyusage SET window_start = now() - interval '61 seconds'")
    owner.get("cells", 200)
