"""An agent's later fact ends its own earlier one."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.cast import amend

PORTO, GHENT, OSLO = "Lives in Porto.", "Moved to Ghent.", "Moved to Oslo."
WHERE = "Where does she live?"


def note(agent, content, month=None, **fields):
    when = {"observed_at": f"2025-{month:02}-01T00:00:00Z"} if month else {}
    return agent.write(content, **{"user_id": "zoe"} | when | fields)


def timeline(reviewer):
    cells = reviewer.get("end-users/zoe")["cells"]
    return [(cell["content"], cell["ended_at"] and int(cell["ended_at"][5:7])) for cell in cells]


@pytest.fixture
def moved(owner, work):
    cells = [note(owner, PORTO, 1), note(owner, GHENT, 5), note(owner, "Keeps bees.", 2)]
    work()
    return cells


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Uses a Galaxy phone.", "Switched to an iPhone."),
        ("Is on the Starter plan.", "Upgraded to Business."),
        ("Works at the library.", "No longer works at the library."),
        ("Smokes a pipe.", "Gave up smoking."),
        ("Her rent is 700 euros.", "Her rent is 850 euros."),
    ],
)
def test_a_change_ends_the_earlier_with_no_review(owner, reviewer, work, earlier, later):
    note(owner, earlier, 1, scene="ticket-1"), note(owner, later, 5, scene="ticket-2"), work()
    assert (timeline(reviewer), reviewer.open_reviews()) == ([(earlier, 5), (later, None)], [])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Is allergic to peanuts.", "Is allergic to shellfish."),
        (PORTO, "Her brother moved to Ghent."),
        (PORTO, "Is thinking of moving to Ghent."),
        ("Plays chess.", "Gave up tennis."),
    ],
)
def test_a_second_fact_ends_nothing(owner, reviewer, work, earlier, later):
    note(owner, earlier, 1), note(owner, later, 5), work()
    assert (timeline(reviewer), reviewer.open_reviews()) == ([(earlier, None), (later, None)], [])


@pytest.mark.parametrize(("order", "one_by_one"), [("012", False), ("210", True), ("021", True), ("201", False)])
def test_the_order_of_arrival_does_not_matter(owner, reviewer, work, order, one_by_one):
    for place in order:
        note(owner, *[(PORTO, 1), (GHENT, 5), (OSLO, 9)][int(place)])
        if one_by_one:
            work()
    work()
    assert timeline(reviewer) == [(PORTO, 5), (GHENT, 9), (OSLO, None)]
    assert owner.recalled(WHERE, user_id="zoe") == [OSLO]


def test_a_fact_that_was_observed_again_outlasts_what_came_between(owner, work):
    note(owner, PORTO, 1), note(owner, "Lives in Ghent.", 5), note(owner, PORTO, 9), work()
    assert owner.recalled(WHERE, user_id="zoe") == [PORTO]


def test_words_of_change_need_no_time_between_and_no_end_user(owner, work):
    owner.write("The user lives in Porto."), owner.write("The user moved to Ghent."), work()
    assert owner.listed() == ["The user moved to Ghent."]


def test_the_present_comes_first_and_the_past_when_asked_for(moved, owner):
    assert owner.recalled(WHERE, user_id="zoe")[0] == GHENT
    assert PORTO not in owner.recalled("Does she live in Porto?", user_id="zoe")
    assert PORTO not in owner.post("context", text=WHERE, user_id="zoe")["block"]
    for question in ("Where did she live before?", "Where did she live in March 2025?"):
        first = owner.post("recall", query=question, user_id="zoe")["results"][0]
        assert (first["content"], first["why"][0]) == (PORTO, "held from 2025-01-01 until 2025-05-01")
    assert (
        "no longer true since 2025-05-01"
        in owner.post("context", text="Her old address, where she lived", user_id="zoe")["block"]
    )
    assert owner.recalled("Where did she live before?", user_id="max") == []


def test_as_of_and_reconstruct_find_the_earlier(moved, owner):
    for moment in ("2025-03-01T00:00:00Z", moved[0]["created_at"]):
        [hit] = owner.post("recall", query=WHERE, user_id="zoe", as_of=moment)["results"]
        assert (hit["content"], hit["ended_at"]) == (PORTO, "2025-05-01T00:00:00Z")
    assert owner.recalled("Where did she move?", user_id="zoe", as_of="2025-07-01T00:00:00Z") == [GHENT]
    story = owner.post("reconstruct", query=WHERE, user_id="zoe")["narrative"]
    assert f"held from 2025-01-01 until 2025-05-01; superseded by [2]): {PORTO}" in story


def test_bringing_it_back_sticks(moved, reviewer, work):
    reviewer.revert(moved[0], 1), work()
    assert ([ended for _, ended in timeline(reviewer)], reviewer.open_reviews()) == ([None] * 3, [])


@pytest.mark.parametrize("why", ["another agent", "a person", "protected", "at one time", "less sure", "switched off"])
def test_these_are_for_a_person(owner, teammate, reviewer, work, why):
    first = note(reviewer if why == "a person" else owner, "Her rent is 700 euros.", 1, visibility="shared")
    if why == "protected":
        reviewer.edit(first, protected=True)
    amend(conflicts={"follow_changes": why != "switched off"})
    writer, month = teammate if why == "another agent" else owner, 1 if why == "at one time" else 5
    note(writer, "Her rent is 850 euros.", month, visibility="shared", confidence=0.3 if why == "less sure" else 0.8)
    work()
    assert [ended for _, ended in timeline(reviewer)] == [None, None]
    assert [review["kind"] for review in reviewer.open_reviews()] == ["contradiction"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"content": "Lives in Porto. Keeps three hives of bees."}, {}),
        ({}, {"expires_at": "2999-01-01T00:00:00Z"}),
        ({}, {"observed_at": "2999-01-01T00:00:00Z"}),
        ({"visibility": "shared"}, {}),
    ],
)
def test_nothing_is_ended_that_its_readers_would_lose(owner, reviewer, work, earlier, later):
    note(owner, **{"content": PORTO, "month": 1} | earlier), note(owner, GHENT, 5, **later), work()
    assert [ended for _, ended in timeline(reviewer)] == [None, None]


@pytest.mark.parametrize(
    "text",
    [
        "Where does she live? I must deliver in March.",
        "Where does she live? See my previous email.",
        "Her old laptop broke; where does she live?",
        "Where does she live in March?",
    ],
)
def test_stray_words_do_not_put_the_past_first(moved, owner, text):
    assert owner.recalled(text, user_id="zoe")[0] == GHENT


def test_no_older_fact_ends_what_was_just_edited(owner, work):
    edited = note(owner, "Keeps bees.", 1)
    note(owner, "Lives in Ghent.", 5), work()
    owner.edit(edited, content="Lives in Oslo.", user_id="zoe"), work()
    assert owner.listed(user_id="zoe") == ["Lives in Oslo."]


def test_undoing_a_change_leaves_the_others_in_order(owner, reviewer, work):
    note(owner, PORTO, 1), note(owner, OSLO, 9), work()
    since = note(owner, "Keeps bees.", 2)["created_at"]
    note(owner, GHENT, 5), work()
    preview = reviewer.post("undo", agent="owner", since=since)
    reviewer.post("undo", agent="owner", since=since, tickets=[item["ticket"] for item in preview["items"]]), work()
    assert timeline(reviewer)[0] == (PORTO, 9)
    assert owner.listed(user_id="zoe") == [OSLO]


def test_a_restore_removes_ended_facts_too(owner, admin, work):
    snapshot = admin.post("snapshots", label="empty")
    note(owner, PORTO, 1), note(owner, GHENT, 5), work()
    assert admin.post(f"snapshots/{snapshot['id']}/restore", confirm=True)["counts"] == {"removed": 2}
    assert owner.recalled("Where did she live before?", user_id="zoe") == []


def test_what_held_at_a_date_comes_before_what_was_noted_then(owner, work):
    for content, month in ((PORTO, 1), (GHENT, 3), ("Upgraded to the Plus plan.", 6), (OSLO, 9)):
        note(owner, content, month)
    work()
    assert owner.recalled("Where did she live in June 2025?", user_id="zoe", top_k=1) == [GHENT]


def test_a_question_of_nothing_but_a_date_in_another_language(owner):
    owner.write("Called about a refund.", observed_at=(timezone.now() - timedelta(days=1)).isoformat())
    note(owner, "Called about a parcel.", 1, user_id=None)
    assert owner.recalled("Что было вчера?") == ["Called about a refund."]
