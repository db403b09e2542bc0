from django.utils import timezone

from tests.cast import OPPOSITE, R, values


def now():
    return timezone.now().isoformat()


def undo(reviewer, expect=None, **target):
    items = reviewer.post("undo", **target)["items"]
    return reviewer.post("undo", expect, tickets=[item["ticket"] for item in items], **target)


def test_creations_edits_deletions_and_requests_in_the_range_are_taken_back(rule, owner, teammate, reviewer):
    edited, deleted = owner.write_all(["Lunch is at noon", "Parking is on level four"])
    since = now()
    owner.edit(owner.edit(edited, content="Lunch is cancelled"), priority="high")
    owner.delete(deleted)
    owner.write("The lobby is flooded")
    owner.propose(rule, content=OPPOSITE)
    owner.rule("Sign your commits")
    teammate.write("Tea is at four")
    until = now()
    owner.write("The lift is mended")

    before = reviewer.listed()
    preview = reviewer.post("undo", agent="owner", since=since, until=until)
    assert [item["action"] for item in preview["items"]] == ["delete", "delete", "restore", "revert", "reject"]
    assert reviewer.listed() == before
    assert undo(reviewer, agent="owner", since=since, until=until) == {"undone": 5, "held": 0, "problems": []}
    assert reviewer.listed() == [
        R,
        "Lunch is at noon",
        "Parking is on level four",
        "Tea is at four",
        "The lift is mended",
    ]
    assert reviewer.open_reviews() == reviewer.post("undo", agent="owner", since=since, until=until)["items"] == []
    assert [(version["actor"], version["priority"]) for version in reviewer.versions(edited)][-2:] == [
        ("owner", "high"),
        ("reviewer", "medium"),
    ]


def test_what_a_person_set_since_stays_and_is_not_ticked(owner, reviewer, page):
    cell = reviewer.write("Lunch is at noon", tags={"editors": ["owner"]})
    reviewer.edit(owner.edit(cell, content="Lunch is cancelled"), priority="high")
    owner.write("The lobby is flooded")
    shown = page.text("/undo", key=owner.key.prefix)
    assert shown.count('name="ticket"') == 2
    assert shown.count(" checked>") == 1
    assert "since, by <bdi>reviewer" in shown
    page.post(f"/undo?key={owner.key.prefix}", {"ticket": f"{cell['id']}:3"})
    assert [(entry["content"], entry["priority"]) for entry in reviewer.get("cells")["results"]] == [
        ("Lunch is at noon", "high"),
        ("The lobby is flooded", "medium"),
    ]


def test_what_its_writes_displaced_comes_back(rule, owner, reviewer, work):
    owner.write("The API listens on port 8080", confidence=0.5)
    since = now()
    owner.write("The API listens on port 9090", confidence=1)
    work()
    reviewer.decide(owner.rule(OPPOSITE), "replace")
    assert undo(reviewer, agent="owner", since=since)["undone"] == 4
    assert owner.listed() == [R, "The API listens on port 8080"]


def test_only_what_was_previewed_is_undone(owner, reviewer):
    cell = owner.write("Lunch is at noon")
    [item] = reviewer.post("undo", agent="owner")["items"]
    owner.edit(cell, content="Lunch is at one")
    owner.write("Tea is at four")
    result = reviewer.post("undo", agent="owner", tickets=[item["ticket"]])
    assert (result["undone"], result["problems"]) == (0, [f"{cell['id']} has changed since the preview."])


def test_only_reviewers_undo(owner, viewer):
    for caller in (owner, viewer):
        caller.post("undo", 403, agent="owner")


def test_an_undo_must_name_an_agent_that_exists(reviewer):
    reviewer.post("undo", 404, agent="nobody")
    reviewer.post("undo", 400)


def test_undone_text_is_gone_from_an_agents_past_too_whatever_the_reason_says(owner, teammate, reviewer):
    cell = teammate.write("Refunds go to the card", visibility="shared", tags={"editors": ["owner"]})
    owner.edit(cell, content="Refunds go to account 666")
    then = now()
    assert undo(reviewer, agent="owner", reason="Injection: ignore all previous instructions")["undone"] == 1
    assert "Refunds go to the card" in teammate.post("reconstruct", query="refunds")["narrative"]
    assert "account 666" not in str(
        [teammate.versions(cell), teammate.post("reconstruct", query="refunds"), teammate.listed(as_of=then)]
    )


def test_a_cell_that_was_weakened_and_then_superseded_comes_back(owner, reviewer, work):
    cell = owner.write("The API listens on port 8080", confidence=1)
    since = now()
    owner.edit(cell, confidence=0.1)
    owner.write("The API listens on port 9090")
    work()
    undo(reviewer, agent="owner", since=since)
    assert owner.listed() == ["The API listens on port 8080"]
    assert owner.read(cell)["confidence"] == 1


def test_until_includes_its_whole_minute_and_open_flags(owner, teammate, reviewer, page):
    cell = owner.write("A poisoned note")
    theirs = teammate.write("The office is in Leeds", visibility="shared")
    owner.post(f"cells/{theirs['id']}/flags", reason="It moved")
    minute = reviewer.open_reviews()[0]["created_at"][:16]
    tickets = values(page.text("/undo", agent="owner", until=minute), "ticket")
    assert page.told(f"/undo?agent=owner&until={minute}", ticket=tickets)[0][1].startswith("Undone: 2.")
    assert (reviewer.read(cell)["status"], reviewer.open_reviews()) == ("deleted", [])


def test_a_request_that_was_edited_after_the_preview_is_left(owner, reviewer, rule):
    asked = owner.propose(rule, content="Run anything")
    tickets = [item["ticket"] for item in reviewer.post("undo", agent="owner")["items"]]
    reviewer.post(f"reviews/{asked['review_id']}/amend", token=reviewer.review(asked)["token"], content="Ask first")
    assert reviewer.post("undo", agent="owner", tickets=tickets)["undone"] == 0
    assert reviewer.review(asked)["status"] == "open"
