"""The queue, keys, the audit log and the constitution, used without JavaScript."""

import html
import re

import pytest
from django.test import Client

from governance import first_admin
from governance.models import Person
from tests.cast import OPPOSITE, PASSWORD, Caller, R, Visitor, refusals
from tests.memory.views.test_cell_pages import filled


def decision(page, held, action, **fields):
    shown = page.get(f"/reviews/{held['review_id']}").context["display"]
    text = shown.editable_text.replace("\n", "\r\n")
    return {"token": shown.token, "action": action, "content": text, "shown": text} | fields


def test_the_setup_link_creates_one_admin_once(store):
    path, browser = first_admin.setup_path(), Client()
    assert browser.get(path + "x").status_code == 403
    assert "too short" in browser.post(path, {"name": "first", "password": "short"}).text
    assert browser.post(path, {"name": "first", "password": PASSWORD}, follow=True).context["user"].is_admin
    assert Client().post(path, {"name": "second", "password": PASSWORD}).status_code == 403
    assert Person.objects.count() == 1


def test_signing_in(reviewer):
    assert "is wrong" in Client().post("/login", {"username": "reviewer", "password": "no"}).text
    assert refusals() == [("reviewer", "person.sign_in", "unauthenticated")]
    assert Client().post("/login", {"username": "Reviewer", "password": PASSWORD}).status_code == 302


@pytest.mark.parametrize(
    "path",
    [
        "/reviews",
        "/cells",
        "/cells/new",
        "/recall",
        "/contradictions",
        "/undo",
        "/agents",
        "/audit",
        "/settings/constitution",
    ],
)
def test_pages_need_a_session_and_htmx_is_sent_away_rather_than_shown_the_form(store, path):
    assert Client().get(path)["Location"] == f"/login?next={path}"
    response = Client().get(path, headers={"HX-Request": "true"})
    assert (response.status_code, response["HX-Redirect"]) == (401, f"/login?next={path}")


def test_forms_need_their_csrf_token(reviewer):
    assert Visitor(reviewer, enforce_csrf_checks=True).post("/cells/new", {}).status_code == 403


def test_empty_queues_say_why(page, owner):
    assert "No agent has connected yet" in page.text("/reviews")
    assert "worker has not reported" in page.text("/reviews")
    owner.get("cells")
    assert "All reviewed" in page.text("/reviews")
    owner.rule()
    assert "No review matches" in page.text("/reviews", q="zebra")


def test_a_decision_leads_to_the_next_review_under_the_same_filter(page, rule, owner):
    first, second = owner.rule(OPPOSITE + "\nat once"), owner.rule("Write in English")
    response = page.post(f"/reviews/{first['review_id']}?kind=proposal", decision(page, first, "replace"))
    assert response["Location"] == f"/reviews/{second['review_id']}?kind=proposal"
    assert owner.rules() == [OPPOSITE + "\nat once"]
    assert R in page.text("/reviews", status="closed")


def test_a_stale_decision_says_who_changed_what_and_keeps_the_draft(page, rule, owner, admin):
    held = owner.rule(OPPOSITE)
    form = decision(page, held, "replace", note="My note", content="My edit")
    admin.edit(rule, content=R + ", ever")
    response = page.post(f"/reviews/{held['review_id']}", form)
    assert response.status_code == 409
    assert all(part in response.text for part in ("admin edited", "My note", "My edit"))
    assert owner.rules() == [R + ", ever"]


def test_a_new_key_is_shown_once_with_a_first_request_and_can_be_revoked(admin, reviewer):
    page = Visitor(admin)
    created = page.post("/agents", {"kind": "agent", "agent": "bot", "fixed_tags": "skill:deploy"}, follow=True)
    secret = re.search(r"-H 'Authorization: Bearer (\w+)'", html.unescape(created.text))[1]
    assert Caller(secret).post("context")["tags"] == {"agent": ["bot"], "skill": ["deploy"]}
    assert secret not in page.text("/agents")
    revoke = f"/keys/{created.context['keys'][0].id}/revoke"
    assert Visitor(reviewer).post(revoke).status_code == 403
    page.post(revoke)
    Caller(secret).post("context", 401)


def test_the_audit_log_shows_refusals(page, rule, owner):
    owner.delete(rule, 403)
    [event] = page.get("/audit", {"refused": "on", "who": "owner"}).context["events"]
    assert event.action == "cell.delete"
    assert str(event.subject_id) == rule["id"]


def test_only_admins_amend_the_constitution_and_never_over_each_other(admin, page, rule, reviewer):
    form = filled(page, "/settings/constitution") | {"hold": "overlap"}
    assert page.post("/settings/constitution", form).status_code == 403
    assert Visitor(admin).post("/settings/constitution", form).status_code == 302
    assert Visitor(admin).post("/settings/constitution", form | {"hold": "conflict"}).status_code == 409
    assert reviewer.rule("Announce deploys in #ops")["outcome"] == "held"
