"""Each service that the server calls, against local stand-ins that refuse the connection, fail, and hang."""

import socket
import threading

import pytest
from aiosmtpd.controller import Controller
from django.utils import timezone

from codeindex import jobs as code_jobs
from codeindex import observer
from governance import email_digest
from governance.models import Notice
from governance.notices import delivery, webhooks
from memory.inference import endpoint, loading
from memory.judge import opinion
from memory.storage import embedding_backlog
from tests.cast import OPPOSITE, R, Visitor
from tests.codeindex.conftest import Repo
from tests.fake_api import FakeApi
from tests.memory.recall.test_embedders import PEANUTS, wider_model

TROUBLES = ["refuses", "fails", "hangs"]
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("trouble", TROUBLES)]


class StandIn(FakeApi):
    """It is in trouble until `recover`. Its port is bound throughout, so nothing else can come to listen there."""

    def __init__(self, trouble, answer):
        self.trouble, self.recovered = trouble, threading.Event()
        super().__init__(lambda body: answer(body) if self.recovered.is_set() else self.fail(), listening=False)
        if trouble != "refuses":
            self.listen()

    def fail(self):
        if self.trouble == "hangs":
            self.recovered.wait()
        return 500

    def recover(self):
        self.recovered.set()
        if self.trouble == "refuses":
            self.listen()

    def handle_error(self, *arguments):
        """A caller that gave up has hung up."""


@pytest.fixture
def stand_in(trouble, settings, monkeypatch):
    for module, name in [
        (opinion, "SECONDS"),
        (observer, "SECONDS"),
        (delivery, "TIMEOUT"),
        (endpoint, "LEAST_SECONDS"),
    ]:
        monkeypatch.setattr(module, name, 0.5 if trouble == "hangs" else 10)
    monkeypatch.setattr(endpoint, "REST_SECONDS", 0)
    started = []

    def start(role, answer):
        started.append(api := StandIn(trouble, answer))
        if role:
            settings.ENDPOINTS = settings.ENDPOINTS | {role: (api.url, "")}
            settings.MODELS = settings.MODELS | {role: "remote"}
        return api

    yield start
    monkeypatch.undo()
    for api in started:
        api.recovered.set()
        api.__exit__()
    loading.endpoint_at.cache_clear()


@pytest.fixture
def be_patient(monkeypatch):
    """Once a stand-in has recovered, a busy machine must not look like a hang."""

    def run():
        for module, name in [(observer, "SECONDS"), (delivery, "TIMEOUT"), (endpoint, "LEAST_SECONDS")]:
            monkeypatch.setattr(module, name, 60)

    return run


def chat(content):
    return lambda body: {"choices": [{"message": {"content": content}}]}


def test_without_the_embedder_rules_arrive_and_writes_are_embedded_later(rule, owner, stand_in, be_patient):
    api = stand_in("embedder", wider_model)
    assert api.url in embedding_backlog.adopt_embedder()
    owner.write(PEANUTS)
    context = owner.post("context", text="deploy the peanuts")
    assert (R in context["block"], PEANUTS in context["block"], context["degraded"]) == (True, True, True)
    api.recover(), be_patient()
    embedding_backlog.embed_backlog()
    assert owner.recalled("food intolerances")[0] == PEANUTS


def test_without_the_second_opinion_the_judge_decides_alone(rule, reviewer, stand_in):
    stand_in("opinion", chat("{}"))
    assert reviewer.rule(OPPOSITE)["conflicts"][0]["reasons"][-1] == "The second opinion is unavailable."
    assert reviewer.rule("Announce production deploys in #ops")["outcome"] == "created"


def test_a_file_waits_for_the_observer(admin, owner, work, stand_in, be_patient, tmp_path):
    api = stand_in("observer", chat('{"intent_summary": "It signs people in."}'))
    repo = Repo(tmp_path / "shop", admin)
    admin.call("PATCH", "code/repositories/shop", {"observed": True}, None, 200), repo.scan()
    work(code_jobs.OBSERVE)
    assert owner.get("code/observations", path="app/auth.py")["results"] == []
    assert len(owner.get("code/symbols", symbol="login")["results"]) == 1
    api.recover(), be_patient(), work(code_jobs.OBSERVE)
    assert len(owner.get("code/observations", path="app/auth.py")["results"]) == 1


def test_a_webhook_is_sent_again_and_its_trouble_is_shown(admin, owner, work, stand_in, be_patient, trouble):
    api = stand_in(None, lambda body: {})
    webhooks.create(actor=admin.actor, url=api.url, events=[webhooks.OPENED])
    assert owner.rule()["outcome"] == "held"
    work(delivery.JOB)
    cause = {"refuses": "ConnectError", "fails": "It answered 500.", "hangs": "ReadTimeout"}[trouble]
    assert cause in Visitor(admin).text("/settings/notifications")
    api.recover(), be_patient(), Notice.objects.update(due_at=timezone.now()), work(delivery.JOB)
    assert Notice.objects.values_list("due_at", "error", "attempts").get() == (None, "", 2)


class Mailbox(list):
    is_full = False

    async def handle_DATA(self, server, session, envelope):
        if self.is_full:
            return "452 The mailbox is full"
        self.append(envelope.rcpt_tos)
        return "250 OK"


def test_a_digest_is_sent_again(settings, page, owner, work, trouble):
    mailbox = Mailbox()
    with socket.socket() as silent, socket.create_server(("127.0.0.1", 0)) as free:
        silent.bind(("127.0.0.1", 0))
        server = Controller(mailbox, *free.getsockname())
        free.close(), server.start()
        mailbox.is_full = True
        if trouble == "hangs":
            silent.listen()
        settings.EMAIL_BACKEND, settings.EMAIL_TIMEOUT = "django.core.mail.backends.smtp.EmailBackend", 0.5
        settings.EMAIL_HOST, settings.DEFAULT_FROM_EMAIL = "127.0.0.1", "memo@example.com"
        settings.EMAIL_PORT = server.port if trouble == "fails" else silent.getsockname()[1]
        page.post("/account", {"email": "reviewer@example.com"}), owner.rule()
        email_digest.queue_digests(), work(delivery.JOB)
        assert Notice.objects.get().error.startswith("The mail server failed")
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT, mailbox.is_full = server.port, 60, False
        Notice.objects.update(due_at=timezone.now()), work(delivery.JOB), server.stop()
    assert mailbox == [["reviewer@example.com"]]
