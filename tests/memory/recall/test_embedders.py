import time

import httpx
import numpy as np
import pytest
from django.utils.http import http_date

from governance.schedules import run_to_the_end
from memory import jobs
from memory.inference import endpoint, loading
from memory.inference.catalog import EMBEDDER, JUDGE_EMBEDDER
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.models import Vector, VectorSpace, WaitingPassage
from memory.storage import background_embedding, embedding_backlog, index
from openmemo import governed
from openmemo_site.diagnosis import diagnose
from tests.fake_api import FakeApi

PEANUTS = "The customer is allergic to peanuts"


def wider_model(body):
    """A real model's vectors, twice over: another space and another size."""
    vectors = np.tile(loading.embedder(JUDGE_EMBEDDER).embed(body["input"]), 2)
    return {"data": [{"index": i, "embedding": vector} for i, vector in enumerate(vectors.tolist())][::-1]}


@pytest.fixture
def remote(settings, monkeypatch):
    """Call it to switch to the endpoint, as a restart would."""
    monkeypatch.setattr(endpoint, "REST_SECONDS", 0)
    with FakeApi(wider_model) as api:

        def switch():
            settings.ENDPOINTS = {"embedder": (api.url, "sk-secret")}
            settings.MODELS = settings.MODELS | {"embedder": "wide"}
            return embedding_backlog.adopt_embedder()

        api.switch = switch
        yield api
    loading.endpoint_at.cache_clear()


@pytest.mark.usefixtures("either_way")
def test_a_new_model_of_another_size_re_embeds_while_reads_and_writes_go_on(owner, remote, page):
    owner.write_all([PEANUTS, "Lunch is at noon", "The lobby was repainted"])
    assert remote.switch().startswith("0 of 3 passages are embedded")
    owner.write("Our van needs new tyres")
    assert "1 of 4 passages are embedded (25%)" in page.text("/recall")
    assert any("1 of 4" in problem for problem in diagnose()["degradations"])
    assert owner.post("recall", query="peanuts")["degraded"]
    assert owner.recalled("peanuts") == [PEANUTS]
    assert owner.recalled("food intolerances") == []  # The old model's vector is there, and is not used.
    assert owner.recalled("vehicle maintenance") == ["Our van needs new tyres"]

    assert run_to_the_end(jobs.EMBED) == 3
    reply = owner.post("recall", query="food intolerances")
    assert (reply["results"][0]["content"], reply["degraded"]) == (PEANUTS, False)
    assert {len(vector.embedding) for vector in Vector.objects.all()} == {768}
    assert set(remote.requests) == {("/v1/embeddings", "Bearer sk-secret", "wide")}


def test_a_node_with_the_old_model_leaves_the_queue_alone(owner, remote, settings):
    owner.write(PEANUTS)
    old = settings.ENDPOINTS, settings.MODELS
    remote.switch()
    settings.ENDPOINTS, settings.MODELS = old
    assert embedding_backlog.embed_backlog() == 0
    assert WaitingPassage.objects.count() == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (401, "answered 401, so check its API key"),
        (b"<html>", "did not answer with JSON"),
        ({"data": []}, "one embedding for each text"),
        ({"data": [{"embedding": "AAAA"}]}, "one embedding for each text"),
        ({"data": [{"embedding": [float("nan")]}]}, "not finite"),
    ],
)
def test_a_failing_endpoint_loses_no_write_and_is_caught_up_with(owner, remote, answer, cause):
    remote.answer = lambda body: answer
    warning = remote.switch()
    assert cause in warning
    assert "sk-secret" not in warning
    owner.write(PEANUTS)
    reply = owner.post("recall", query="peanuts")
    assert len(reply["results"]) == 1
    assert reply["degraded"] is True
    remote.answer = wider_model
    assert embedding_backlog.embed_backlog() == 1
    assert VectorSpace.objects.latest("adopted_at").model == "wide"
    assert owner.recalled("food intolerances") == [PEANUTS]


def test_an_endpoint_that_fails_is_left_alone_for_a_while(owner, remote, monkeypatch):
    remote.switch()
    monkeypatch.setattr(endpoint, "REST_SECONDS", 60)
    remote.answer, remote.requests = lambda body: 500, []
    for _ in range(3):
        assert owner.post("recall", query="peanuts")["degraded"]
    assert len(remote.requests) == 1


@pytest.fixture
def background(monkeypatch):
    """As in a web process, but it does nothing until a test calls `step`."""
    paused = background_embedding.Background()
    paused.running = True
    monkeypatch.setattr(index, "BACKGROUND", paused)
    return paused


def test_a_recall_embeds_what_was_just_written_in_its_own_scope(owner, teammate, background):
    owner.write(PEANUTS)
    teammate.write("Our van needs new tyres")
    assert Vector.objects.count() == 0
    reply = owner.post("recall", query="food intolerances")
    assert len(reply["results"]) == 1
    assert reply["degraded"] is False
    assert Vector.objects.count() == 1
    background.step()
    assert Vector.objects.count() == 2
    assert WaitingPassage.objects.count() == 0
    assert background.sizes == {}


def test_a_write_embeds_before_it_answers_once_the_background_is_full(owner, background, monkeypatch):
    monkeypatch.setattr(background_embedding, "ROOM", 40)
    owner.write(PEANUTS)
    owner.write("Our van needs new tyres")
    assert Vector.objects.count() == 1
    assert WaitingPassage.objects.count() == 1


def test_a_context_does_not_wait_long_for_a_stuck_embedding(rule, owner, background, sql):
    owner.write(PEANUTS)
    with sql.transaction():
        sql.execute("SELECT FROM memory_waitingpassage FOR UPDATE")
        context = owner.post("context", text="deploy the peanuts")
    assert len(context["rules"]) == 1
    assert len(context["memories"]) == 1
    assert context["degraded"] is True


def test_a_text_that_the_endpoint_refuses_is_cut_and_no_secret_is_sent(owner, remote):
    sent = []

    def picky(body):
        sent.extend(body["input"])
        return 413 if max(map(len, body["input"])) > 300 else wider_model(body)

    remote.answer = picky
    remote.switch()
    key = "-----BEGIN " + "PRIVATE KEY-----\n" + "q7ZxLm29Rt5Vb8Nc" * 4 + ("\n" + "Lm29q7ZxRt5Vb8Nc" * 4) * 30
    owner.write_all([PEANUTS, "The lobby was repainted last week. " * 20, key])
    assert WaitingPassage.objects.count() == 0
    assert any(PEANUTS in text for text in sent)
    assert not any("q7Zx" in text for text in sent)


def test_the_path_goes_before_an_addresss_query(remote):
    address = f"{remote.url}/deployments/small/embeddings?api-version=2024-10-21"
    api = endpoint.Endpoint(EMBEDDER, address, "secret")
    api.embeddings(["ready"])
    assert remote.requests[0][0] == "/v1/deployments/small/embeddings?api-version=2024-10-21"
    assert api.client.headers["api-key"] == "secret"


@pytest.mark.parametrize("form", [str, lambda seconds: http_date(time.time() + seconds)])
def test_an_endpoint_is_left_alone_for_as_long_as_it_asks(remote, form):
    remote.answer, remote.headers = lambda body: 429, {"Retry-After": form(60)}
    api = endpoint.Endpoint(EMBEDDER, remote.url, "")
    for _ in range(2):
        with pytest.raises(ModelUnavailable, match="429"):
            api.embeddings(["ready"])
    assert len(remote.requests) == 1
    assert 50 < api.rests_until - time.monotonic() <= 60


def test_nomics_model_gets_its_prefixes_and_a_space_of_its_own():
    heard = []

    def model(name):
        return Embedder(lambda texts: heard.extend(texts) or np.ones((1, 2)), name=name, identity="same", dimensions=2)

    nomic = model("nomic-embed-text:latest")
    nomic.queries(["a"]), nomic.passages(["b"])
    assert heard == ["search_query: a", "search_document: b"]
    assert nomic.space != model("other").space


@pytest.mark.parametrize("has_answered", [True, False])
def test_a_stalled_endpoint_degrades_a_context_within_a_hooks_wait(owner, rule, remote, monkeypatch, has_answered):
    owner.write(PEANUTS)
    remote.switch()
    if not has_answered:
        loading.endpoint_at.cache_clear()
    waits = []

    def stall(client, address, *, timeout, **options):
        waits.append(timeout.read)
        raise httpx.ReadTimeout("")

    monkeypatch.setattr(endpoint, "REST_SECONDS", 15)
    monkeypatch.setattr(httpx.Client, "post", stall)
    reply = owner.post("context", text="Deploy the peanuts")
    assert (len(reply["rules"]), reply["memories"][0]["content"], reply["degraded"]) == (1, PEANUTS, True)
    assert 0 < sum(waits) < governed.PATIENCE - 1
