import random

import pytest

from memory import jobs
from memory.recall import candidates
from memory.storage.embedding_backlog import embed_backlog

pytestmark = pytest.mark.slow

WORDS = [f"{a}{b}{c}" for a in ("ba", "ke", "mi", "so", "tu") for b in ("dor", "lan", "rik", "pem") for c in "aeiou"]


def chatter(count, seed=0):
    chance = random.Random(seed)
    return [{"content": " ".join(chance.choices(WORDS, k=6)), "scene": str(number)} for number in range(count)]


def test_an_old_cell_is_found_by_its_rare_word_and_a_small_scope_gives_all_it_has(owner, teammate, work):
    owner.write("The spare xylophone is in the attic")
    teammate.write_all([f"Invoice {number} is overdue" for number in range(30)])
    # The same text in many scenes, so that there is one vector to make.
    teammate.write_all([{"content": "The lobby was repainted", "scene": str(number)} for number in range(2500)])
    owner.write_all([{"content": "An invoice is overdue", "scene": str(number)} for number in range(2500)])
    work(jobs.PACK)
    assert owner.recalled("xylophone")[0] == "The spare xylophone is in the attic"
    found = teammate.recalled("overdue invoice", top_k=20)
    assert len(set(found)) == 20
    assert all(text.startswith("Invoice") for text in found)
    assert len(owner.recalled("overdue invoice", top_k=200)) == 200


def test_common_words_find_the_cell_that_has_them_all(owner, without, monkeypatch, work):
    without("embedder")
    monkeypatch.setattr(candidates, "NOMINATED", 20)
    written = owner.write_all(chatter(2000))
    work(jobs.PACK)
    for cell in written[::200]:
        assert owner.recalled(" ".join(cell["content"].split()[:5]))[0] == cell["content"]


@pytest.mark.usefixtures("either_way")
def test_recall_is_degraded_until_the_worker_has_embedded_its_scope(owner, teammate, settings, without):
    teammate.write("Lunch is at noon")
    models = settings.MODELS
    without("embedder")
    owner.write("The customer is allergic to peanuts")
    settings.MODELS = models
    reply = owner.post("recall", query="peanuts")
    assert len(reply["results"]) == 1
    assert reply["degraded"] is True
    assert not teammate.post("recall", query="lunch")["degraded"]
    assert embed_backlog() == 1
    reply = owner.post("recall", query="food intolerances")
    assert len(reply["results"]) == 1
    assert reply["degraded"] is False


@pytest.mark.usefixtures("either_way")
def test_a_new_cell_with_a_common_word_is_found_and_long_cells_do_not_crowd_out_the_rest(owner, without):
    without("embedder")
    owner.write_all([f"Kafka topic {name} needs more Kafka brokers. " * 2000 for name in "ab"])
    owner.write_all([f"Service {number} reads its events from Kafka" for number in range(30)])
    assert len(owner.recalled("kafka", top_k=20)) == 20
    owner.write_all([f"Notes on the deploy of service {number} last spring" for number in range(400)])
    owner.write("Deploy freeze: no deploy")
    assert owner.recalled("deploy")[0] == "Deploy freeze: no deploy"
