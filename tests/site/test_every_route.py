"""Made from the URL table. Any route that is not named here must refuse strangers."""

import re

import pytest
from django.test import Client
from django.urls import get_resolver

from governance import keys
from governance.models import AuditEvent
from memory.models import Cell
from tests.cast import Caller, Visitor

pytestmark = pytest.mark.slow

SECRET = "quokka"
METHODS = ("GET", "POST", "PATCH", "DELETE")
PUBLIC = {"/health", "/ready", "/login", "/docs", "/api/schema", "/connect/install.py", "/connect/client.whl"}
PUBLIC |= {"/connect/<str:name>", "/api/v1/enrol", "/api/v1/beliefs/health"}
PUBLIC |= {"/login/code"}
# What each may leave in the audit log, by any route, beside refusals.
OWN = {"cell.create", "cell.edit", "cell.feedback", "belief.create", "belief.add_evidence"}
A_VIEWERS = {"person.email", "audit.export"}
ADMINS = re.compile(
    r"(person\.(create|update|reset)|project|key|agent\.(create|update)|group|webhook|constitution|cell\.erase|store|snapshot\.restore)"
)
EVIDENCE = {"source_ref": "log", "content": f"The {SECRET} ate", "polarity": "supports"}
BODY = {"content": "Changed", "version": 1, "to_version": 1, "reason": "Why", "action": "approve", "query": "private"}
BODY |= {"name": "new", "role": "admin", "label": "new", "members": ["owner"], "text": "private", "triage": "comment"}
BODY |= {"comment": "Hello", "kind": "agent", "agent": "fresh", "extent": "text", "delete": "", "visibility": "shared"}
BODY |= {"claim": "It rains", "source_ref": "window", "weight": 1, "reliability": 1, "polarity": "supports"}
BODY |= {"belief_type": "fact", "host": "none", "system": "posix", "project": "a"}
BODY |= {"url": "http://127.0.0.1/", "events": "review.opened", "owners": ["admin"]}


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            yield from routes(entry.url_patterns, route)
        elif "(?P" not in route:
            yield route


@pytest.fixture
def walk(owner, admin):
    """Send every method to every route, with the ids of the owner's things, and a body that many routes accept."""
    cell, held = owner.write(f"The {SECRET} is private"), owner.rule(f"Feed the {SECRET}", {"project": ["a"]})
    owner.write("Its project is private too", tags={"project": [SECRET]}, scene=SECRET)
    document = owner.post("documents", name="a.md", content=f"# The {SECRET}")
    snapshot = admin.post("snapshots", label="first")
    ids = {"reviews": held["review_id"], "documents": document["id"], "snapshots": snapshot["id"], "keys": owner.key.id}
    ids |= {"projects": "a", "agents": owner.key.principal_id, "people": admin.key.principal.person.id}
    belief = owner.post("beliefs/believe", claim=f"The {SECRET} is fed", evidence=[EVIDENCE])
    ids |= {
        "frame": owner.post("beliefs/frame/open", query_id=f"Is the {SECRET} fed?")["frame_id"],
        "sandbox": owner.post("beliefs/sandbox/fork")["sandbox_id"],
        "evidence": belief["evidence_ids"][0],
        "beliefs": belief["id"],
        "imports": admin.post("rules/imports", files={"AGENTS.md": f"- Brush the {SECRET}"}, project="a")["id"],
        "receipts": owner.post("context")["receipt_id"],
        "repositories": admin.post("code/repositories", name="shop")["name"],
    }
    body = BODY | {"token": admin.review(held)["token"]}

    def run(client, as_json, about=cell):
        start = AuditEvent.objects.count()
        for route in routes():
            named = next((value for part, value in ids.items() if f"/{part}/" in route), about["id"])
            for method in METHODS if as_json else METHODS[:2]:
                if route not in ("/logout", "/admin/logout/"):
                    path, send = re.sub(r"<.*?>", str(named), route), getattr(client, method.lower())
                    data = {"data": BODY if route.endswith("/erase") else body}  # The token is the review's.
                    options = data | {"content_type": "application/json"} if as_json else data
                    yield route, method, send(path, **{} if method == "GET" else options)
        run.actions = {event.action for event in AuditEvent.objects.order_by("created_at")[start:] if not event.refusal}

    return run


def with_key(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


@pytest.mark.parametrize("who", ["anonymous", "revoked"])
def test_a_stranger_gets_nothing(walk, admin, teammate, who, monkeypatch):
    monkeypatch.setattr(keys, "REFUSALS_A_MINUTE", 10_000)
    keys.revoke_key(actor=admin.actor, key=teammate.key)
    for route, method, reply in walk(Client() if who == "anonymous" else with_key(teammate.secret), True):
        to_sign_in = reply.status_code == 302 and "login" in reply.url
        assert route in PUBLIC or to_sign_in or reply.status_code in (401, 403, 405), (route, method, reply.status_code)
        assert SECRET.encode() not in reply.getvalue()
    assert walk.actions == set()


def test_another_agent_reads_and_changes_nothing_of_the_owners(walk, outsider):
    for route, method, reply in walk(with_key(outsider.secret), True):
        assert reply.status_code < 500, (route, method)
        assert SECRET.encode() not in reply.getvalue(), (route, method)
    assert walk.actions <= OWN
    assert set(Cell.objects.filter(owner__name="owner").values_list("version", flat=True)) == {1}


@pytest.mark.parametrize("as_json", [True, False])
@pytest.mark.parametrize("role", ["viewer", "reviewer"])
def test_a_person_stays_within_their_role(walk, role, as_json):
    person = Caller.person("someone", role)
    replies = list(walk(with_key(person.secret) if as_json else Visitor(person), as_json))
    assert [(route, method) for route, method, reply in replies if reply.status_code >= 500] == []
    assert walk.actions <= A_VIEWERS if role == "viewer" else not any(map(ADMINS.match, walk.actions))
    assert role == "viewer" or walk.actions & {"review.approve", "review.comment"}


@pytest.mark.parametrize("as_json", [True, False])
def test_a_member_reads_nothing_of_others_and_only_proposes(walk, member, as_json):
    member.enrol("laptop").write("A note of its own")
    for route, method, reply in walk(with_key(member.secret) if as_json else Visitor(member), as_json):
        assert reply.status_code < 500, (route, method)
        assert SECRET.encode() not in reply.getvalue(), (route, method)
        assert not re.search(rb'>owner<|: ?"owner"', reply.getvalue()), (route, method)
    assert walk.actions <= {"cell.create", "review.open", "person.email"}
    assert not Cell.objects.filter(owner__name="member", status="active").exists()


@pytest.mark.parametrize("as_json", [True, False])
def test_a_reviewer_changes_and_decides_nothing_that_has_other_owners(walk, admin, reviewer, as_json):
    rule = admin.rule("Sign your commits", {"project": ["a"]})
    admin.name_owners("a", "admin")
    replies = list(walk(with_key(reviewer.secret) if as_json else Visitor(reviewer), as_json, about=rule))
    assert [(route, method) for route, method, reply in replies if reply.status_code >= 500] == []
    assert not walk.actions & {"review.approve", "review.amend", "review.endorse", "project.owners"}
    assert set(Cell.objects.filter(mandatory=True, tags=["project:a"]).values_list("version", flat=True)) == {1}


def test_the_same_walk_does_reach_what_is_for_admins(walk, admin):
    list(walk(Visitor(admin), False))
    assert {"person.create", "key.create", "key.revoke", "group.save", "webhook.create", "cell.erase"} <= walk.actions


def test_every_post_redirects_unless_it_is_refused_or_the_page_has_no_form(walk, admin):
    """Otherwise a reload would send it again."""
    replies = {(route, method): reply for route, method, reply in walk(Visitor(admin), False)}
    answered = [route for (route, method), reply in replies.items() if (method, reply.status_code) == ("POST", 200)]
    exempt = ("/admin/", "/login", "/rules/")  # Django's own forms refuse with 200, and the last only preview.
    pages = {route: replies[route, "GET"] for route in answered if not route.startswith(exempt)}
    assert [route for route, page in pages.items() if page.status_code != 200 or posts_to_itself(page)] == []
    redirected = {route for (route, method), reply in replies.items() if (method, reply.status_code) == ("POST", 302)}
    assert {"/agents", "/people", "/connect", "/maintenance", "/cells/<uuid:id>/erase", "/beliefs/new"} <= redirected


def posts_to_itself(page):
    forms = re.findall(r'<form[^>]*method="post"[^>]*>', page.getvalue().decode(errors="replace"))
    return any(" action=" not in form or f'action="{page.request["PATH_INFO"]}"' in form for form in forms)


def test_no_form_is_accepted_from_another_site(walk, admin):
    replies = list(walk(Visitor(admin, enforce_csrf_checks=True), False))
    assert [route for route, method, reply in replies if method == "POST" and reply.status_code < 400] == []
    assert all("default-src 'self'" in reply["Content-Security-Policy"] for _, _, reply in replies)


def test_a_sync_key_opens_no_route_but_its_own(walk):
    client = with_key(Caller.agent(None, sync="a").secret)
    opened = {route for route, _, response in walk(client, as_json=True) if response.status_code < 300}
    assert opened <= PUBLIC
    assert walk.actions == set()
