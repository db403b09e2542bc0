"""Claims are embedded again when the judge's embedding model changes."""

import pytest

from beliefs import index, jobs
from beliefs.models import ClaimIndex

CLAIM, PARAPHRASE = "The user is vegetarian", "eats no meat"
OTHER_SPACE = 1


@pytest.fixture(autouse=True)
def claim(owner):
    owner.believe(CLAIM)


def stored_by(space, text="The build runs every night"):
    """Give the claim a vector as if another model had made it."""
    ClaimIndex.objects.update(space=space, embedding=index.vector_of(text))


def test_a_claim_of_another_model_is_found_by_meaning_once_it_is_embedded_again(owner, work):
    stored_by(OTHER_SPACE)
    assert owner.found(PARAPHRASE) == {}
    assert work(jobs.EMBED) == 1
    assert owner.found(PARAPHRASE) == {CLAIM: "true"}
    assert work(jobs.EMBED) == 0


def test_until_then_it_is_found_only_by_its_words(owner):
    stored_by(OTHER_SPACE, "Invoices are sent on Mondays")
    assert owner.found("Invoices are sent on Mondays") == {}
    assert owner.found("vegetarian") == {CLAIM: "true"}


@pytest.mark.parametrize(("multilingual", "embedded"), [(False, 0), (True, 1)])
def test_an_unrecorded_model_counts_as_the_english_one(settings, work, multilingual, embedded):
    settings.MULTILINGUAL = multilingual
    stored_by(None)
    assert work(jobs.EMBED) == embedded


def test_without_a_model_the_old_vectors_stay(work, without):
    stored_by(OTHER_SPACE)
    without("judge_embedder")
    assert work(jobs.EMBED) == 0
    assert ClaimIndex.objects.filter(space=OTHER_SPACE, embedding__isnull=False).exists()
