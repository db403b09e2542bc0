"""One call exports an end user, and one erases them."""

from uuid import uuid4

import pytest
from psycopg.errors import RaiseException

from governance.models import AuditEvent, EndUser
from memory import jobs
from memory.models import Cell, Vector
from tests.cast import Caller, Visitor, at_once, words
from tests.memory.safety.test_encryption_and_erasure import switch

ID = "quokka@example.com"
WHO = {"user_id": ID, "session_id": f"chat-{ID}"}
TRACES = ("quokka", "Porto", "Ghent", "Wombat", "4111 1111")


@pytest.fixture
def eraser(store):
    return Caller.agent(None, manages_end_users=True)


@pytest.fixture
def lived_in(owner, teammate, reviewer, admin, rule, work):
    """All that can be stored about someone, beside another's entries."""
    owner.post("context", text="Hello", **WHO)  # Before anything is stored about them.
    owner.write("Drinks oolong tea.", user_id="max", scene="profile")
    owner.write("Lives in Porto.", observed_at="2025-01-01T00:00Z", scene="profile", idempotency_key=f"{ID} 1", **WHO)
    owner.write("Moved to Ghent.", tags={"person": ["quokka"]}, metadata={"name": "Wombat"}, idempotency_key="2", **WHO)
    edited = owner.write("Her dog is called Wombat.", scene="quokka's pets", visibility="shared", **WHO)
    owner.edit(edited, content="Wombat's vet visit is on Tuesday.", reason="Wombat is ill.", **WHO)
    teammate.write("Wombat's vet visit is on Friday.", visibility="shared", **WHO)
    teammate.propose(edited, content="Wombat has no vet.", reason="Wombat is well.", **WHO)
    teammate.delete(edited, 403, **WHO)
    held = owner.write("Wombat's card is 4111 1111 1111 1111.", **WHO)
    reviewer.decide(held, "reject", note="It is Wombat's.")
    owner.post("turns", conversation=f"with {ID}", role="user", content="I am Wombat's owner.", **WHO)
    owner.post("documents", name="quokka.md", content="# Wombat\n\nWombat's contract.", **WHO)
    evidence = [{"source_ref": "quokka's mail", "content": "Wombat barks", "cell_id": edited["id"]}]
    for claim in ("Wombat is loud", "Wombat is not loud"):
        owner.post("beliefs/believe", claim=claim, evidence=evidence, **WHO)
    owner.post("beliefs/frame/open", query_id="Is Wombat loud?", **WHO)
    owner.post("context", text="Where is Wombat?", tags={"skill": ["deploy"]}, **WHO)
    owner.post("feedback", outcome="success", cell_ids=[edited["id"]], steps=["Call Wombat", "Wait"], **WHO)
    for job in (jobs.CHECK, jobs.TEND, jobs.SUMMARISE):
        work(job)
    reviewer.decide(
        {"review_id": reviewer.open_reviews(kind="contradiction")[0]["id"]}, "keep_both", note="Wombat too."
    )
    admin.post(f"cells/{edited['id']}/erase", text="Tuesday", reason="Wombat's day")
    return admin.post("snapshots", label="before")


def test_the_export_has_everything_and_nothing_of_others(lived_in, eraser):
    exported = eraser.get(f"end-users/{ID}")
    assert [trace for trace in TRACES if trace not in str(exported)] == []
    assert "oolong" not in str(exported)
    assert all(exported[part] for part in ("cells", "beliefs", "reviews", "receipts"))
    assert "Her dog is called Wombat." in [
        version["content"] for cell in exported["cells"] for version in cell["versions"]
    ]


def test_a_dump_has_no_trace_and_all_else_is_whole(lived_in, eraser, owner, admin, work, dump, faults):
    before, vectors, events = dump(), Vector.objects.count(), AuditEvent.objects.count()
    assert [trace for trace in TRACES if trace not in before] == []
    erased = eraser.call("DELETE", f"end-users/{ID}", {"reason": "They asked."}, None, 200)
    assert (erased["cells"], erased["beliefs"]) == (8, 1)
    assert owner.recalled("Where is Wombat?", **WHO) == []
    for job in (jobs.CHECK, jobs.TEND, jobs.SUMMARISE):
        work(job)
    after = dump().lower()
    assert [trace for trace in TRACES if trace.lower() in after] == []
    assert Vector.objects.count() <= 4 < vectors  # The rule's and Max's, for recall and for the judge.
    assert AuditEvent.objects.count() > events
    assert faults() == []
    assert owner.recalled("tea", user_id="max") == ["Drinks oolong tea."]
    admin.post(f"snapshots/{lived_in['id']}/restore", confirm=True)
    admin.get(f"end-users/{ID}", 404)
    assert "end_user.erase" in Visitor(admin).text("/audit")


def test_a_retry_does_not_bring_them_back(owner, eraser):
    owner.write("Lives in Porto.", user_id="zoe", idempotency_key="first")
    eraser.call("DELETE", "end-users/zoe", None, None, 200)
    assert owner.write("Lives in Porto.", 409, user_id="zoe", idempotency_key="first")["code"] == "erased"
    assert not EndUser.objects.exists()
    assert owner.write("Lives in Ghent.", user_id="zoe")["outcome"] == "created"


def test_who_may_export_and_erase(owner, member, viewer, reviewer, admin):
    owner.write("Lives in Porto.", user_id="shop/zoë 1")
    callers, path = (owner, member, viewer, reviewer, admin), "end-users/shop/zoë 1"
    assert [caller.send("GET", path).status_code for caller in callers] == [403, 403, 200, 200, 200]
    assert [caller.send("GET", "end-users").status_code for caller in callers] == [403, 403, 200, 200, 200]
    assert [caller.send("DELETE", path).status_code for caller in callers] == [403, 403, 403, 403, 200]
    assert admin.send("DELETE", path).status_code == 404


def test_no_key_erases_what_a_person_has_protected(reviewer, eraser, admin):
    reviewer.write("Must never be given penicillin.", user_id="zoe", protected=True)
    assert "only an admin" in eraser.call("DELETE", "end-users/zoe", None, None, 403)["error"]
    assert admin.call("DELETE", "end-users/zoe", None, None, 200)["cells"] == 1


def test_an_admin_is_told_where_the_id_remains(owner, admin):
    owner.write("Lives in Porto.", user_id=ID)
    stray = owner.write(f"Call {ID} back.")
    assert "reason" in admin.call("DELETE", f"end-users/{ID}", {"reason": f"{ID} asked"}, None, 400)["fields"]
    assert admin.call("DELETE", f"end-users/{ID}", None, None, 200)["elsewhere"] == [f"/cells/{stray['id']}"]


def test_writes_that_race_an_erasure_are_erased_refused_or_kept_whole(owner, eraser):
    for round in range(4):
        owner.write("Lives in Porto.", user_id=f"user {round}")
        writes = [
            lambda n=n, round=round: owner.send(
                "POST", "cells", {"content": f"Has parcel {n}.", "user_id": f"user {round}"}
            )
            for n in range(3)
        ]
        erased, *written = at_once(lambda round=round: eraser.send("DELETE", f"end-users/user {round}"), *writes)
        assert erased.status_code == 200
        assert {reply.status_code for reply in written} <= {201, 409}
        kept = Cell.objects.filter(end_user__user_id=f"user {round}").count()
        assert erased.json()["cells"] + kept == 1 + sum(reply.status_code == 201 for reply in written)


@pytest.mark.parametrize("statement", ["TRUNCATE memory_cellversion CASCADE", "DELETE FROM governance_auditevent"])
def test_even_an_erasure_may_do_only_its_own_part(sql, statement):
    sql.execute("SET openmemo.erasing = on")
    with pytest.raises(RaiseException, match="never rewritten"):
        sql.execute(statement)


def test_the_page_has_their_timeline_and_erases_them(owner, admin, work):
    owner.write("Lives in Porto.", observed_at="2025-01-01T00:00Z", user_id="<b>zoe</b>")
    owner.write("Moved to Ghent.", observed_at="2025-06-01T00:00Z", user_id="<b>zoe</b>"), work()
    page, path = Visitor(admin), EndUser.objects.get().get_absolute_url()
    assert "<b>zoe</b> 1 fact · 1 no longer true" in words(page.text("/end-users", q="zoe"))
    assert "1 Jan 2025 Lives in Porto. true until 1 Jun 2025 then Moved to Ghent." in words(page.text(path))
    assert len(page.post(f"{path}/export").json()["cells"]) == 2
    assert page.told(path, reason="They asked.")[0][0] == "success"
    assert page.get(path).status_code == 404


def test_no_ciphertext_is_left_for_the_key_to_open(owner, admin, keys, sql):
    switch("fact")
    owner.write("Lives in Porto.", user_id="zoe")
    admin.call("DELETE", "end-users/zoe", None, None, 200)
    assert sql.execute("SELECT count(*) FROM governance_payload WHERE ciphertext <> ''").fetchone() == (0,)


def test_a_stopped_call_is_theirs_though_nothing_else_is(owner, reviewer, eraser, dump):
    rule = reviewer.rule(guards=[guard := {"command": "mail", "action": "deny"}])
    match = {"rule_id": rule["id"], "version": 1, "guard": guard, "action": "deny"}
    call = {"id": str(uuid4()), "outcome": "denied", "matches": [match], "detail": f"mail {ID}", "digest": "0" * 64}
    owner.post("violations", **call, **WHO)
    owner.post(f"violations/{call['id']}/exception", reason="Wombat needs it.", **WHO)
    assert owner.get("violations", user_id="max")["results"] == []
    eraser.call("DELETE", f"end-users/{ID}", None, None, 200)
    assert [trace for trace in TRACES if trace in dump()] == []


def test_a_retry_by_someone_who_named_no_user_says_what_happened(owner, admin):
    cell = owner.write("Lives in Porto.", user_id=1, idempotency_key="note-17")
    admin.edit(cell, content="Lives in Gaia.", idempotency_key="fix")
    admin.call("DELETE", "end-users/1", None, None, 200)
    assert admin.edit(cell, 409, content="Lives in Gaia.", idempotency_key="fix")["code"] == "erased"
    assert owner.write("Lives in Porto.", 409, user_id=1, idempotency_key="note-17")["code"] == "erased"


def test_the_pages_of_what_remains_still_open(lived_in, admin, owner, rule):
    owner.post("context", tags={"skill": ["deploy"]}, session_id="shared")
    owner.write("Has a second dog.", user_id=ID, session_id="shared")
    admin.call("DELETE", f"end-users/{ID}", None, None, 200)
    page = Visitor(admin)
    for path in (f"/agents/{owner.key.principal_id}", f"/cells/{rule['id']}", "/", "/maintenance", "/undo?agent=owner"):
        assert "Wombat" not in page.get(path, follow=True).text
