from datetime import timedelta

import pytest
from django.utils import timezone

from tests.cast import contents

pytestmark = pytest.mark.usefixtures("either_way")
NOTES = [
    "User prefers PostgreSQL for production",
    "队列端口错配导致任务无人消费",
    "会议室在三楼",
    "We met at Café Zürich",
    "The renderer is written in C++",
    "The driver is written in C",
    "We deploy on Mondays",
    "validateToken rejects old sessions",
    "db-02 has a full disk",
    "db-01 has a full disk",
    "The handler lives in src/billing/invoice_worker.py",
    "The customer is allergic to peanuts",
]
FIRST_FOR = {
    "database preference": 0,
    "端口错配": 1,
    "cafe zurich": 3,
    "C++": 4,
    "deploying": 6,
    "validate token": 7,
    "db-02": 8,
    "db-01": 9,
    "invoice_worker.py": 10,
}


def ago(**span):
    return (timezone.now() - timedelta(**span)).isoformat()


@pytest.mark.parametrize("embedder", [True, False])
def test_stems_accents_cjk_identifiers_and_paths(owner, without, embedder):
    if not embedder:
        without("embedder")
    owner.write_all(NOTES)
    assert {query: NOTES.index(owner.recalled(query)[0]) for query in FIRST_FOR} == FIRST_FOR
    assert owner.post("recall", query="C++")["degraded"] is not embedder


def test_meaning_finds_what_shares_no_word_and_an_unrelated_query_finds_little(owner):
    owner.write_all(NOTES)
    assert owner.recalled("food intolerances")[0] == NOTES[-1]
    strays = [
        owner.recalled(query) for query in ("Who painted the Mona Lisa?", "volcano eruption", "best hiking boots")
    ]
    assert sum(map(len, strays)) <= 2


def test_a_word_at_the_end_of_50000_characters_is_found_once(owner):
    long = "".join(f"Step {number} of the routine went as planned. " for number in range(1300)) + "Mind the xylophone."
    owner.write_all([long, *NOTES])
    assert len(long) > 50_000
    assert owner.recalled("xylophone")[0] == long
    assert owner.recalled("routine steps").count(long) == 1


def test_edits_and_deletes_count_from_the_next_recall(owner):
    cell = owner.write("The office cat is named Biscuit")
    cell = owner.edit(cell, content="Parking is on level four")
    assert owner.recalled("Biscuit") == []
    assert owner.recalled("parking") == ["Parking is on level four"]
    owner.delete(cell)
    assert owner.recalled("parking") == []


def test_scene_and_tags_filter_and_prefer_scene_only_lifts(owner):
    owner.write("Backups run nightly", scene="it's 100%", tags={"domain": ["ops"]})
    owner.write("Backups run nightly", scene="other")

    def scenes(**options):
        return [hit["scene"] for hit in owner.post("recall", query="backups", **options)["results"]]

    assert scenes(scene="it's 100%") == scenes(tags={"domain": ["ops"]}) == ["it's 100%"]
    assert scenes(prefer_scene="it's 100%") == ["it's 100%", "other"]
    assert scenes(prefer_scene="other") == ["other", "it's 100%"]


def test_an_answer_is_lifted_by_the_question_before_it(owner):
    answer = "A beagle, and his name is Biscuit"
    owner.write_all([{"content": answer, "scene": "elsewhere"}, {"content": "Lunch is at noon", "scene": "elsewhere"}])
    owner.write_all(["Which dog did you adopt from the shelter?", answer], scene="chat")
    hits = owner.post("recall", query="the dog adopted from the shelter")["results"]
    assert [(hit["scene"], hit["content"]) for hit in hits][1] == ("chat", answer)
    assert "scene: beside other matches in chat" in hits[1]["why"]


def test_dates_in_a_query_count_against_observed_at(owner):
    owner.write("The build broke on a flaky test", observed_at="2024-03-05T10:00:00Z")
    owner.write("The build broke on a full disk", observed_at="2024-09-17T10:00:00Z")
    owner.write("Picked a vendor for the badges", observed_at=ago(days=1))
    assert "flaky" in owner.recalled("why did the build break in March 2024?")[0]
    [first, *_] = owner.post("recall", query="why did the build break on 2024-09-17?")["results"]
    assert "disk" in first["content"]
    assert "date 1.00: observed 2024-09-17, for “2024-09-17”" in first["why"]
    assert owner.recalled("What happened yesterday?") == ["Picked a vendor for the badges"]


def test_as_of_answers_from_memory_as_it_stood(owner, reviewer):
    before = timezone.now().isoformat()
    moved, gone = owner.write("The gateway listens on port 8080"), owner.write("The gateway has a backdoor")
    then = timezone.now()
    owner.edit(moved, content="Traffic now enters through the mesh")
    owner.delete(gone)
    owner.write("The gateway is retired")
    tokyo = (then + timedelta(hours=9)).replace(tzinfo=None).isoformat() + "+09:00"
    reply = owner.post("recall", query="gateway", as_of=then.isoformat().replace("+00:00", "Z"))
    assert [(hit["content"], hit["version"]) for hit in reply["results"]] == [("The gateway listens on port 8080", 1)]
    assert owner.post("recall", query="gateway", as_of=tokyo) == reply
    assert owner.recalled("gateway", as_of=before) == []
    assert len(reviewer.recalled("gateway", as_of=tokyo)) == 2


def test_hidden_cells_never_surface_even_as_neighbours(owner, outsider):
    owner.write("Where is the vault key?", scene="chat", visibility="shared")
    owner.write("The vault key is under the mat", scene="chat")
    assert outsider.recalled("vault key") == ["Where is the vault key?"]


def test_odd_queries_are_answered(owner):
    owner.write_all(NOTES)
    for query in ("the", "?!", "'; DROP TABLE x; -- %s %(a)s \\", "word " * 20_000, "in 1900 or 999 years ago", "👩‍💻"):
        assert len(contents(owner.post("recall", query=query)["results"])) <= 10


@pytest.mark.parametrize("pair", [(1, True), (0, False), ({"a": 1}, [["a", 1]])])
def test_filters_that_are_equal_only_to_python_give_their_own_results(owner, pair):
    for number, value in enumerate(pair):
        owner.write(f"The kettle, version {number}", metadata={"v": value})
    found = [owner.recalled("kettle", metadata={"v": value}) for value in pair]
    assert found == [["The kettle, version 0"], ["The kettle, version 1"]]


def test_a_scene_is_found_in_any_unicode_form(owner):
    owner.write("The kettle", scene="café")
    assert owner.recalled("kettle", scene="cafe\u0301") == ["The kettle"]


@pytest.mark.usefixtures("either_way")
def test_what_a_named_person_said_comes_before_what_was_said_to_them(owner):
    owner.write_all(["Ben: Ana, I play the cello now", "Ana: I play the violin now"])
    [first, second] = owner.post("recall", query="What does Ana play?")["results"]
    assert first["content"] == "Ana: I play the violin now"
    assert "speaker: named in the query" in first["why"]
    assert "speaker: named in the query" not in second["why"]
