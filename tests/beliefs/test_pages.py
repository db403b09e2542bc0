import pytest

from tests.cast import notices

CLAIM = "Hilda does not eat meat"
FORM = {"content": "She said so", "source_ref": "lunch", "weight": 0.8, "reliability": 0.9}
FORM |= {"belief_type": "fact", "visibility": "shared"}


@pytest.mark.parametrize("path", ["/search", "/beliefs"])
def test_a_question_finds_the_belief(owner, page, path):
    owner.believe(CLAIM), owner.believe("The warehouse closes at six")
    found = page.text(path, q="Is Hilda vegetarian?")
    assert (CLAIM in found, "warehouse" in found) == (True, False)


def test_a_person_adds_a_belief(owner, page):
    assert page.told("/beliefs/new", FORM, claim=CLAIM) == [("success", f"Added. “{CLAIM}” is now true.")]
    assert owner.held() == {CLAIM: "true"}
    assert page.told("/beliefs/new", FORM, claim=CLAIM) == [("info", "That was already there.")]


def test_retracting_twice_says_so(owner, page):
    path = f"/evidence/{owner.believe(CLAIM)['evidence_ids'][0]}/retract"
    assert page.told(path) == [("success", f"Retracted. “{CLAIM}” is now neither.")]
    assert page.told(path) == [("info", "That evidence was retracted already.")]


def test_a_deleted_belief_is_said_to_be_deleted(owner, page):
    belief = owner.believe(CLAIM)
    assert [page.told(f"/beliefs/{belief['id']}/delete")[0][0] for _ in range(2)] == ["success", "info"]
    [(_, said)] = page.told(f"/evidence/{belief['evidence_ids'][0]}/retract")
    assert said == "Retracted. The belief is deleted, so no agent gets it."


def test_either_rival_finds_the_review(owner, reviewer, page):
    owner.believe("The API listens on port 8080"), owner.believe("The API listens on port 9090")
    [review] = reviewer.open_reviews(kind="rival_beliefs")
    assert [review["id"] in page.text("/reviews", q=port) for port in (8080, 9090, 7070)] == [True, True, False]


def test_evidence_for_a_belief_that_was_just_deleted_is_not_lost(owner, page):
    path = f"/beliefs/{owner.believe(CLAIM)['id']}"
    page.told(f"{path}/delete")
    shown = page.refused(path, FORM, polarity="supports")
    assert ("She said so" in shown, any("deleted" in notice for notice in notices(shown))) == (True, True)
