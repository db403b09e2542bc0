from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from governance import people
from governance.models import SignInAttempt
from tests.cast import PASSWORD, Visitor

ANOTHER = "another long password"
TEN_TRIES = [200] * 10 + [429]


def attempt(name, password="wrong", browser=None):
    return (browser or Client()).post("/login", {"username": name, "password": password}).status_code


def guesses(name, browser=None):
    return [attempt(name, browser=browser) for _ in TEN_TRIES]


@pytest.fixture
def known(reviewer):
    browser = Client()
    assert attempt("reviewer", PASSWORD, browser) == 302
    browser.post("/logout")
    return browser


def test_guessing_passwords_is_throttled_whether_or_not_the_name_exists(reviewer):
    assert [guesses(name) for name in ("Reviewer", "nobody", "a\0b")] == [TEN_TRIES] * 3
    assert attempt("reviewer", PASSWORD) == 429
    SignInAttempt.objects.update(created_at=F("created_at") - timedelta(minutes=10))
    assert attempt("reviewer", PASSWORD) == 302


def test_a_stranger_cannot_lock_out_a_known_browser_and_gains_nothing_when_it_signs_in(known):
    guesses("reviewer")
    assert [attempt(" Reviewer", PASSWORD, known), attempt("reviewer", PASSWORD)] == [302, 429]


def test_a_known_browser_has_ten_tries_and_only_for_its_own_name(known, admin):
    assert guesses("reviewer", known) == TEN_TRIES
    guesses("admin")
    assert [attempt("reviewer", PASSWORD), attempt("admin", PASSWORD, known)] == [302, 429]


def test_a_new_password_leaves_only_the_browser_that_set_it_known(known, reviewer, admin):
    page = Visitor(reviewer)
    guesses("reviewer")
    assert page.post("/account", {"current": PASSWORD, "password": ANOTHER}).status_code == 302
    guesses("reviewer")
    assert [attempt("reviewer", ANOTHER, browser) for browser in (known, page)] == [429, 302]
    people.set_password(actor=admin.actor, person=reviewer.key.principal.person, password=PASSWORD)
    assert attempt("reviewer", PASSWORD) == 302


def test_a_link_lets_in_whom_a_stranger_has_locked_out_and_makes_their_browser_known(admin):
    name, browser = "علی\u200cرضا", Client()
    path = people.invite(actor=admin.actor, name=name, role="viewer")
    guesses(name)
    cookie = browser.post(path, {"password": ANOTHER}).cookies["openmemo_browser"]
    assert (cookie["path"], cookie["httponly"], cookie["max-age"]) == ("/login", True, 365 * 24 * 3600)
    browser.post("/logout")
    guesses(name)
    assert [attempt(name, ANOTHER), attempt(name, ANOTHER, browser)] == [429, 302]


def test_an_open_session_cannot_guess_its_password_either(admin):
    page, form = Visitor(admin), {"password": ANOTHER}
    assert page.get("/admin/password_change/").url == "/account"
    for _ in range(10):
        assert "not your password" in page.post("/account", form | {"current": "wrong"}).text
    assert "too many tries" in page.post("/account", form | {"current": PASSWORD}).text
