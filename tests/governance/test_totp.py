import re
import time

import pyotp
import pytest
from django.test import Client

from governance import people
from tests.cast import PASSWORD


@pytest.fixture
def app(page):
    app = pyotp.TOTP(re.search(r'id="secret">(\w+)', page.text("/account/codes"))[1])
    assert "not your password" in page.refused("/account/codes", code=app.now(), current="wrong")
    page.told("/account/codes", code=app.now(), current=PASSWORD)
    app.next = app.at(int(time.time()) + 30)
    return app


def past_the_password():
    browser = Client()
    assert browser.post("/login", {"username": "reviewer", "password": PASSWORD, "next": "/rules"}).url == "/login/code"
    return browser


def test_a_password_alone_no_longer_signs_in_and_a_code_works_once(app):
    browser = past_the_password()
    assert browser.get("/rules").status_code == 302
    assert browser.post("/login/code", {"code": f"{app.next[:3]} {app.next[3:]}"}).url == "/rules"
    assert browser.get("/rules").status_code == 200
    assert past_the_password().post("/login/code", {"code": app.next}).status_code == 422


def test_a_code_alone_does_not_sign_in(app):
    assert Client().post("/login/code", {"code": app.next}).url == "/login"


def test_guesses_are_limited_even_for_someone_who_has_the_password(app):
    for _ in range(10):
        past_the_password().post("/login/code", {"code": "é"})
    assert "too many tries" in past_the_password().post("/login/code", {"code": app.next}).text


def test_they_are_turned_off_with_a_code_or_by_an_admins_reset(app, page, admin):
    page.refused("/account/codes", code="000", current=PASSWORD)
    people.reset_password(actor=admin.actor, person=(person := people.find_person("reviewer")))
    person.refresh_from_db()
    assert person.totp_secret == ""
