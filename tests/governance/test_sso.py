"""Against a provider on loopback."""

import json
import re
import socket
import uuid

import httpx
import pytest
from django.test import Client

from governance import people
from governance.actors import Actor
from governance.models import Person
from governance.sso import provider
from tests.cast import PASSWORD, Visitor, words

pytestmark = pytest.mark.usefixtures("store")


def way_back(address, sub, claims):
    """Sign in at the provider, and return the address that it sends the browser to."""
    with httpx.Client() as browser:
        page = browser.get(address).next_request.url
        resumed = browser.post(page, data={"sub": sub, "claims": json.dumps(claims)}).next_request
        return browser.get(resumed.url).headers["Location"]


@pytest.fixture
def arrive(sso):
    """Come from the provider as someone with these claims, and return the last response."""

    def run(sub=None, browser=None, start="/login/sso", **claims):
        browser, claims = browser or Client(), {"email": "dev@example.com", "email_verified": True} | claims
        return browser.get(way_back(browser.get(start).url, sub or uuid.uuid4().hex, claims), follow=True)

    return run


def signed_in(response):
    user = response.wsgi_request.user
    return (user.name, user.role) if user.is_authenticated else None


def test_a_newcomer_is_a_member_and_stays_the_same_person_under_a_new_address(arrive):
    assert signed_in(arrive("1")) == signed_in(arrive("1", email="new@example.com")) == ("dev@example.com", "member")
    assert "already called" in arrive("2").text


@pytest.mark.parametrize(
    "claims", [{"email": "a@example.com.evil.test"}, {"email": "a@notexample.com"}, {"email_verified": False}]
)
def test_only_a_verified_address_in_an_allowed_domain_gets_in(arrive, claims):
    assert "OPENMEMO_OIDC_DOMAINS" in arrive(**claims).text
    assert not Person.objects.exists()


def test_groups_set_the_role_at_each_sign_in(arrive, sso, admin):
    sso(oidc_admin_groups="root", oidc_reviewer_groups="leads, security team", oidc_member_groups="staff")
    roles = [signed_in(arrive("1", groups=groups)) for groups in (["staff", "root"], ["security team"], "staff", ["x"])]
    assert [found and found[1] for found in roles] == ["admin", "reviewer", "member", None]


def test_a_claim_inside_another_is_named_with_a_dot(arrive, sso):
    sso(oidc_groups_claim="realm_access.roles", oidc_viewer_groups="audit")
    assert signed_in(arrive(realm_access={"roles": ["audit"]}))[1] == "viewer"


def test_a_wrong_groups_claim_is_named_and_leaves_the_last_admin(arrive, sso):
    sso(oidc_admin_groups="root")
    arrive("1", groups=["root"])
    sso(oidc_groups_claim="roles")
    response = arrive("1", groups=["root"])
    assert (signed_in(response)[1], "OPENMEMO_OIDC_GROUPS_CLAIM" in response.text) == ("admin", True)


def test_an_invited_address_is_linked_only_if_the_provider_vouches_for_it(arrive):
    people.invite(actor=Actor.operator(), name="Dev@example.com", role="reviewer")
    assert signed_in(arrive(email_verified=None)) is None
    assert signed_in(arrive()) == ("Dev@example.com", "reviewer")


def test_someone_with_a_password_links_their_account(arrive, reviewer):
    page = Visitor(reviewer)
    link = re.search(r"/login/sso\?link=[\w-]+", page.text("/account"))[0]
    assert "Linked" in arrive("1", page, link).text
    assert signed_in(arrive("1")) == ("reviewer", "reviewer")


def test_a_deactivated_person_stays_out(arrive):
    arrive("1")
    people.update_person(actor=Actor.operator(), person=Person.objects.get(), is_active=False)
    assert "deactivated" in arrive("1").text


def test_an_answer_works_only_in_the_browser_that_asked_and_leads_only_here(arrive):
    back = way_back(Client().get("/login/sso").url, "1", {})
    assert "another browser" in Client().get(back).text
    assert arrive(start="/login/sso?next=//evil.test").redirect_chain == [("/", 302)]


def test_with_passwords_off_the_shell_still_has_a_way_in(sso, admin):
    sso(passwords="off")
    browser = Client()
    assert 'type="password"' not in browser.get("/login").text
    assert browser.post("/login", {"username": "admin", "password": PASSWORD}).status_code == 403
    assert browser.get(people.invite(actor=admin.actor, name="new", role="admin")).status_code == 403
    link = people.sign_in_path(actor=Actor.operator(), person=people.find_person("admin"))
    assert signed_in(browser.get(link)) is None
    assert signed_in(browser.post(link, follow=True)) == ("admin", "admin")
    assert Client().post(link).status_code == 403


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("oidc_issuer", ""),
        ("oidc_issuer", "id.example.com"),
        ("oidc_issuer", "http://id.example.com"),
        ("oidc_client_secret", ""),
        ("oidc_domains", ""),
        ("oidc_domains", "a.com b.com"),
        ("passwords", "no"),
    ],
)
def test_a_bad_setting_is_named_and_passwords_stay_on(sso, admin, name, value):
    sso(**{"passwords": "off", name: value})
    assert f"OPENMEMO_{name.upper()}" in provider.problem()
    assert provider.problem() in words(Client().get("/login").text)
    assert Client().post("/login", {"username": "admin", "password": PASSWORD}).status_code == 302


def test_a_wrong_secret_is_named(arrive, sso):
    sso(oidc_client_secret="another")
    assert "OPENMEMO_OIDC_CLIENT_SECRET" in arrive().text


def test_a_provider_that_does_not_answer_is_named(sso):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        sso(oidc_issuer=f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "OPENMEMO_OIDC_ISSUER" in Client().get("/login/sso").text


def test_an_old_session_cannot_link_and_a_reset_unlinks(arrive, reviewer, admin):
    page = Visitor(reviewer)
    arrive("1", page, link := re.search(r"/login/sso\?link=[\w-]+", page.text("/account"))[0])
    Person.objects.update(last_login="2020-01-01T00:00Z")
    assert page.get(link).status_code == 403
    people.reset_password(actor=admin.actor, person=people.find_person("reviewer"))
    assert signed_in(arrive("1")) == ("dev@example.com", "member")
