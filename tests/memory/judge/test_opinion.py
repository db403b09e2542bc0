import json

import pytest

from memory.inference import loading
from tests.cast import OPPOSITE, R
from tests.fake_api import FakeApi

HARMLESS = "Announce production deploys in #ops"


def saying(conflict):
    content = f"```json\n{json.dumps({'conflict': conflict, 'reason': 'Because.'})}\n```"
    return lambda body: {"choices": [{"message": {"content": content}}]}


@pytest.fixture
def opinion(settings):
    with FakeApi(saying(True)) as api:
        settings.ENDPOINTS = settings.ENDPOINTS | {"opinion": (api.url, "")}
        settings.MODELS = settings.MODELS | {"opinion": "chat"}
        yield api
    loading.endpoint_at.cache_clear()


def test_it_can_add_a_hold_and_is_asked_once(rule, reviewer, opinion):
    held = reviewer.rule(HARMLESS)
    assert reviewer.review(held)["conflicts"][0]["reasons"] == ["A second opinion finds a conflict: “Because.”"]
    assert opinion.requests == [("/v1/chat/completions", None, "chat")]


@pytest.mark.parametrize(
    ("answer", "note"),
    [(saying(False), "finds no conflict"), (lambda body: 500, "unavailable"), (saying("maybe"), "unavailable")],
)
def test_it_never_releases_a_hold_and_its_failure_holds_nothing(rule, reviewer, owner, opinion, answer, note):
    opinion.answer = answer
    assert note in reviewer.rule(OPPOSITE)["conflicts"][0]["reasons"][-1]
    reviewer.rule(HARMLESS)
    assert owner.rules() == [R, HARMLESS]


def test_it_supersedes_nothing(owner, reviewer, opinion, work):
    owner.write("The API listens on port 8080", confidence=0.1)
    owner.write("The API is written in Go", confidence=1)
    work()
    assert (len(owner.listed()), len(reviewer.open_reviews())) == (2, 1)
