import base64
import email
import hmac
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from django.utils import timezone

from governance import email_digest
from governance.errors import Invalid
from governance.models import Notice, Webhook
from governance.notices import delivery, webhooks
from tests.cast import Caller, Visitor, amend


@pytest.fixture
def hook(admin):
    """A webhook for both events, whose receiver answers with each of `statuses` and then 200."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.statuses.pop() if server.statuses else 200)
            self.send_header("Retry-After", server.retry_after)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.got, server.statuses, server.retry_after = [], [], ""
        threading.Thread(target=server.serve_forever, daemon=True).start()
        form = {"url": f"http://127.0.0.1:{server.server_port}/hook", "events": "review.opened review.decided"}
        assert Visitor(admin).post("/settings/notifications", form).status_code == 302
        yield server
        server.shutdown()


def test_a_webhook_is_signed_and_holds_no_text(hook, reviewer, work, page):
    reviewer.decide(Caller.agent("<!channel>").rule("A private matter"), "reject")
    work(delivery.JOB)
    key = base64.b64decode(Webhook.objects.get().secret.removeprefix("whsec_"))
    for headers, body in hook.got:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    opened, decided = (json.loads(body) for _, body in hook.got)
    assert opened["text"].startswith("Proposal from &lt;!channel&gt; waits")
    assert decided["data"]["action"] == "reject"
    assert "private" not in str(hook.got)
    assert page.get("/settings/notifications").status_code == 403


def test_a_receiver_that_is_gone_gets_nothing_more_until_it_accepts_a_test(hook, owner, admin, work):
    hook.statuses = [410]
    owner.rule(), owner.rule("Tag each release")
    work(delivery.JOB)
    owner.rule("Prices are in cents")
    assert (work(delivery.JOB), len(hook.got), delivery.waiting()) == (0, 1, 0)
    assert "switched off" in Visitor(admin).text("/settings/notifications")
    webhooks.test(actor=admin.actor, webhook_id=Webhook.objects.get().id)
    work(delivery.JOB)
    owner.rule("Dates are in UTC")
    work(delivery.JOB)
    assert len(hook.got) == 3


def test_a_receiver_is_left_alone_for_as_long_as_it_asks(hook, owner, work):
    hook.statuses, hook.retry_after = [429], "3600"
    owner.rule(), owner.rule("Tag each release")
    work(delivery.JOB)
    owner.rule("Prices are in cents")
    waits = [(notice.due_at - timezone.now()).total_seconds() for notice in Notice.objects.all()]
    assert [3500 < wait <= 3600 for wait in waits] == [True] * 3


@pytest.mark.parametrize(("failures", "tries", "error"), [(2, 3, ""), (9, 7, "It answered 500.")])
def test_a_failure_is_tried_again_later_with_the_same_id(hook, owner, work, failures, tries, error):
    hook.statuses = [500] * failures
    owner.rule()
    while work(delivery.JOB):
        assert work(delivery.JOB) == 0
        Notice.objects.exclude(due_at=None).update(due_at=timezone.now())
    assert len(hook.got) == tries
    assert len({headers["webhook-id"] for headers, _ in hook.got}) == 1
    assert Notice.objects.get().error == error


def test_a_flood_is_not_announced(hook, owner):
    amend(conflicts={"hold_shared_writes": True})
    owner.write_all([f"Note {i}" for i in range(30)], visibility="shared")
    assert Notice.objects.count() == 20


def test_undone_decisions_are_not_announced_past_the_same_limit(hook, owner, reviewer):
    amend(conflicts={"hold_shared_writes": True})
    first = owner.write("An early note", visibility="shared")
    reviewer.decide(first, "reject")
    owner.write_all([f"Note {i}" for i in range(20)], visibility="shared")
    announced = Notice.objects.count()
    reviewer.post(f"reviews/{first['review_id']}/undo", 200)
    assert Notice.objects.count() == announced


@pytest.mark.parametrize("projects", [("", "shop"), ("shop", ""), ("shop", "shop")])
def test_no_event_is_sent_twice_to_one_address(admin, projects):
    given = {"actor": admin.actor, "url": "http://127.0.0.1/hook", "events": [webhooks.OPENED]}
    webhooks.create(**given, project=projects[0])
    with pytest.raises(Invalid, match="already sends"):
        webhooks.create(**given, project=projects[1])


def test_only_a_web_address_is_accepted(admin):
    for url in ("ftp://example.com", "https://user:secret@example.com", "example.com", "http://[abc]/x"):
        assert (
            Visitor(admin).post("/settings/notifications", {"url": url, "events": "review.opened"}).status_code == 422
        )


def test_link_local_addresses_are_off_limits():
    assert [delivery.is_link_local_host(address) for address in ("169.254.0.1", "::ffff:169.254.0.1", "10.0.0.1")] == [
        True,
        True,
        False,
    ]


def test_one_digest_a_day_while_something_waits(settings, page, admin, owner, work):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        settings.EMAIL_HOST, settings.EMAIL_PORT = free.getsockname()
    settings.EMAIL_BACKEND, settings.DEFAULT_FROM_EMAIL = (
        "django.core.mail.backends.smtp.EmailBackend",
        "memo@example.com",
    )
    page.post("/account", {"email": "reviewer@example.com"})
    assert email_digest.queue_digests() == 0
    owner.rule()
    assert [email_digest.queue_digests() for _ in range(2)] == [1, 0]
    (server := Controller(inbox := Inbox(), settings.EMAIL_HOST, settings.EMAIL_PORT)).start()
    work(delivery.JOB)
    server.stop()
    assert [(message["To"], message["Subject"]) for message in inbox] == [
        ("reviewer@example.com", "OpenMemo: 1 to review")
    ]
    assert "Proposal: 1" in inbox[0].get_payload()
