import math

import numpy as np
import pytest

from memory.recall.measures import Corpus
from memory.recall.relevance import bm25
from tests.cast import amend

TYPES = ["decision", "constraint", "fact", "preference", "observation", "conversation"]
TEXT = "Backups run nightly"
WHEN = "2024-05-01T00:00:00Z"


def ranked(caller, field, query="backups", **options):
    return [hit[field] for hit in caller.post("recall", query=query, **options)["results"]]


def test_bm25_is_the_textbook_formula():
    corpus = Corpus(size=10, mean_length=5, frequencies=np.array([1, 9]))
    [score] = bm25(np.array([[2, 1]]), np.array([10]), corpus)
    damping = 1.2 * (0.5 + 0.5 * 2)
    rare, common = math.log(1 + 9.5 / 1.5), math.log(1 + 1.5 / 9.5)
    assert score == pytest.approx(rare * 2 * 2.2 / (2 + damping) + common * 2.2 / (1 + damping))


def test_types_rank_in_the_constitutions_order(owner):
    owner.write_all(
        [{"content": TEXT, "cell_type": cell_type} for cell_type in TYPES[3:] + TYPES[:3]], observed_at=WHEN
    )
    assert ranked(owner, "cell_type") == TYPES
    amend(priority={"order": TYPES[::-1]})
    assert ranked(owner, "cell_type") == TYPES[::-1]


@pytest.mark.parametrize(
    ("nudge", "favoured"),
    [
        ("type_nudge", {"cell_type": "decision"}),
        ("scene_nudge", {"scene": "here"}),
        ("recency_nudge", {"observed_at": "2024-08-01T00:00:00Z"}),
        ("confidence_nudge", {"confidence": 0.99}),
    ],
)
def test_each_nudge_breaks_a_tie_and_can_be_switched_off(owner, nudge, favoured):
    first = owner.write(TEXT, **{"scene": "a", "observed_at": WHEN} | favoured)["id"]
    second = owner.write(TEXT, scene="b", observed_at=WHEN)["id"]
    assert ranked(owner, "id", prefer_scene="here") == [first, second]
    amend(recall={nudge: 0})
    assert ranked(owner, "id", prefer_scene="here") == [second, first]


def test_nudges_never_bury_the_relevant_hit(owner):
    answer = "The staging backup password rotates on Tuesdays"
    owner.write(answer, cell_type="conversation", confidence=0.1, observed_at="2020-01-01T00:00:00Z")
    rivals = [f"The staging backup {thing} was agreed" for thing in ("size", "window", "owner", "bucket", "format")]
    owner.write_all(rivals, cell_type="decision", confidence=1, scene="here")
    assert owner.recalled("when does the staging backup password rotate", prefer_scene="here")[0] == answer
    amend(recall=dict.fromkeys(["type_nudge", "scene_nudge", "recency_nudge", "confidence_nudge"], 0.5))
    assert answer in owner.recalled("when does the staging backup password rotate", prefer_scene="here")[:3]


def test_fusion_and_its_weight_are_settings(owner):
    by_words, by_meaning = "The parser has zero intolerance for food in comments", "The customer is allergic to peanuts"
    owner.write_all([by_words, by_meaning, "Lunch is at noon"])
    query = "food intolerance"
    by_score = ranked(owner, "score", query)
    amend(recall={"fusion": "rrf"})
    assert owner.recalled(query)[:2] == [by_words, by_meaning]
    assert ranked(owner, "score", query) != by_score
    amend(recall={"keyword_weight": 1})
    assert owner.recalled(query) == [by_words]


def test_scene_context_can_be_switched_off(owner):
    owner.write_all(["Which dog did you adopt from the shelter?", "A beagle named Biscuit"], scene="chat")
    lifted = ranked(owner, "score", "the dog adopted from the shelter")[1]
    amend(recall={"scene_context": 0})
    _question, *rest = ranked(owner, "score", "the dog adopted from the shelter")
    assert sum(rest) < lifted


def test_each_result_says_why(owner):
    owner.write("We deploy on Mondays", cell_type="decision", confidence=1)
    [hit] = owner.post("recall", query="When are we deploying?")["results"]
    assert [reason.split()[0] for reason in hit["why"]] == ["keywords", "meaning", "nudges:"]
    assert hit["why"][0].endswith(": deploying")
    assert hit["why"][2] == "nudges: decision +10%, recent +2%, confident +4%, important +3%"
    assert 0 < hit["score"] <= 1


def test_the_reranker_prefers_an_answer_to_an_echo(owner, without):
    echo, answer = "How many people live in Berlin, I wonder", "Berlin has a population of 3.7 million people"
    owner.write_all([echo, answer, "Berlin is known for its museums"])
    query = "How many people live in Berlin?"

    def lead(**options):
        scores = {hit["content"]: hit["score"] for hit in owner.post("recall", query=query, **options)["results"]}
        return scores[answer] - scores[echo]

    assert lead(rerank=True) > lead()
    assert ranked(owner, "why", query, rerank=True, top_k=1)[0][-1].startswith("reranker")
    without("reranker")
    reply = owner.post("recall", query=query, rerank=True)
    assert (reply["degraded"], reply["results"]) == (True, owner.post("recall", query=query)["results"])
