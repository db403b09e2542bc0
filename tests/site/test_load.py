"""Rules and the health check are answered whatever else is asked of a web process."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from bench.server import wait_for
from governance import deadlines, keys, lanes
from governance.models import RefusedKey
from memory.judge import classifier
from openmemo import Memory
from openmemo.errors import KeyRefused
from openmemo_site import admission
from tests.cast import DEPLOY, OPPOSITE, R, contents, refusals
from tests.live import Live


@pytest.fixture
def live(store):
    yield (server := Live())
    server.close()


@pytest.fixture
def post(live):
    def send(caller, route, **body):
        headers = {"Authorization": f"Bearer {caller.secret}"}
        return httpx.post(f"{live.url}/api/v1/{route}", json=body, headers=headers, trust_env=False, timeout=60)

    return send


@pytest.fixture
def judge_may_go_on(monkeypatch):
    event, chances = threading.Event(), classifier.chances
    monkeypatch.setattr(classifier, "chances", lambda *given: event.wait(60) and chances(*given))
    yield event
    event.set()


def test_a_flood_of_the_judge_is_refused_past_its_share_and_rules_still_arrive(
    rule, owner, teammate, live, post, judge_may_go_on
):
    with ThreadPoolExecutor(12) as pool:
        flood = [pool.submit(post, owner, "compare", a=R, b=f"{OPPOSITE} {n}") for n in range(12)]
        wait_for(lambda: sum(call.done() for call in flood) == 12 - lanes.JUDGING.places.each)
        refused = [call.result() for call in flood if call.done()]
        assert {(reply.status_code, reply.headers["Retry-After"], reply.json()["code"]) for reply in refused} == {
            (429, "2", "busy")
        }
        for caller in (owner, teammate):
            assert contents(post(caller, "context", tags=DEPLOY).json()["rules"]) == [R]
        assert httpx.get(f"{live.url}/health", trust_env=False).status_code == 200
        assert post(owner, "cells", content="The staging host is db-02").status_code == 201
        assert post(owner, "cells", content=OPPOSITE, mandatory=True).status_code == 429
        judge_may_go_on.set()
    assert sum(call.result().status_code == 200 for call in flood) == lanes.JUDGING.places.each
    assert refusals() == []
    assert owner.listed(mandatory=True) == [R]


def test_the_sdk_waits_as_it_is_asked_to(owner, live, monkeypatch):
    pauses = []

    def wait(seconds):
        pauses.append(seconds)
        monkeypatch.setattr(lanes.ORDINARY, "places", lanes.Share(8, len(pauses) // 4))

    monkeypatch.setattr(lanes.ORDINARY, "places", lanes.Share(8, 0))
    monkeypatch.setattr("openmemo.transport.time.sleep", wait)
    assert Memory(base_url=live.url, api_key=owner.secret, offline=False).fetch("scenes") is not None
    assert pauses == [2] * 4


def test_slow_uploads_hold_no_turn_and_are_given_up_on(rule, owner, live, post):
    head = f"POST /api/v1/documents HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {owner.secret}\r\n"
    uploads = [socket.create_connection(("127.0.0.1", live.port)) for _ in range(lanes.BULK.places.each)]
    for upload in uploads:
        upload.sendall(f"{head}Content-Length: 1000000\r\n\r\n{{".encode())
    wait_for(lambda: lanes.BULK.placed.total() == len(uploads))
    assert not lanes.BULK.running
    assert post(owner, "documents", name="a.md", content="# A").status_code == 429
    assert contents(post(owner, "context", tags=DEPLOY).json()["rules"]) == [R]
    for upload in uploads:
        upload.shutdown(socket.SHUT_WR)
        assert b" 408 " in upload.recv(100)
        upload.close()


def test_memories_that_are_held_up_are_left_out_and_the_rules_arrive(rule, owner, post, sql):
    owner.write("We deploy on Tuesdays")
    with sql.transaction():
        sql.execute("LOCK memory_passage")
        reply = post(owner, "context", text="When do we deploy?").json()
    assert (contents(reply["rules"]), reply["memories"], reply["degraded"]) == ([R], [], True)
    assert reply["warnings"] == ["Memories are left out, since they could not be had in time."]
    assert contents(post(owner, "context", text="When do we deploy?").json()["memories"]) == ["We deploy on Tuesdays"]
    with admission._idle[-1].cursor() as cursor:
        cursor.execute("SHOW statement_timeout")
        assert cursor.fetchone() == ("0",)


def test_a_context_that_had_to_wait_for_its_turn_gets_rules_alone(rule, owner, post, monkeypatch):
    owner.write("We deploy on Tuesdays")
    monkeypatch.setattr(deadlines, "LONGEST_WAIT", -1)
    reply = post(owner, "context", text="When do we deploy?").json()
    assert (contents(reply["rules"]), reply["memories"], reply["degraded"]) == ([R], [], True)
    assert reply["receipt_id"]


def test_a_revoked_key_that_keeps_calling_is_slowed_and_counted_in_one_row(owner, admin, live):
    keys.revoke_key(actor=admin.actor, key=owner.key)
    replies = [owner.send("GET", "cells") for _ in range(300)]
    assert replies[0].json()["code"] == "revoked_key"
    assert sum(reply.status_code == 401 for reply in replies) <= 2 * keys.REFUSALS_A_MINUTE
    assert {reply["Retry-After"] for reply in replies if reply.status_code != 401} == {"60"}
    assert refusals() == [("owner", "key.use", "revoked_key")]
    assert RefusedKey.objects.get().calls == 300
    with pytest.raises(KeyRefused):
        Memory(base_url=live.url, api_key=owner.secret, offline=False).add("The key is dead")


@pytest.mark.parametrize(
    ("request_line", "length", "lane"),
    [
        ("POST /api/v1/context", 1_000_000, lanes.RULES),
        ("POST /mcp", 100, lanes.RULES),
        ("GET /api/v1/whoami", 0, lanes.PROBES),
        ("POST /api/v1/cells/batch", 1000, lanes.ORDINARY),
        ("POST /api/v1/cells/batch", 10_000, lanes.BULK),
        ("GET /api/v1/documents", 0, lanes.ORDINARY),
        ("POST /documents", 100, lanes.BULK),
        ("GET /api/v1/export", 0, lanes.BULK),
    ],
    ids=lambda value: getattr(value, "work", value),
)
def test_a_request_starts_in_the_lane_of_its_route_and_size(request_line, length, lane):
    assert admission.lane_for(*request_line.split(), length) is lane
