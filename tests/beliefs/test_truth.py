import math
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefs import truth
from beliefs.consolidation import RELATED, clusters
from beliefs.matching import denies
from beliefs.truth import Force, Standing, weigh

FORCE = st.builds(Force, st.integers(0, 4), st.booleans(), st.floats(0, 1))
FORCES = st.lists(FORCE, max_size=12)
DAYS = st.floats(0, 5000).map(lambda days: timedelta(days=days))


@pytest.mark.parametrize(
    ("sides", "state"), [((0.3, 0.29), "true"), ((0.29, 0.3), "false"), ((9, 0.3), "both"), ((0.29, 0.29), "neither")]
)
def test_a_side_counts_from_03(sides, state):
    assert Standing(*sides).state == state
    assert Standing(*sides).confidence == pytest.approx(1 / (1 + math.exp(-2 * (sides[0] - sides[1]))), abs=1e-4)


@given(FORCES, FORCE)
def test_support_never_lowers_confidence_and_attack_never_raises_it_or_ends_both(forces, more):
    before, after = weigh(forces), weigh([*forces, more])
    assert after.confidence >= before.confidence if more.supports else after.confidence <= before.confidence
    assert before.state != "both" or after.state == "both"


@given(FORCES, st.randoms())
def test_order_and_repeats_change_nothing(forces, chance):
    assert weigh(chance.sample(forces * 3, len(forces) * 3)) == weigh(forces)


@given(st.lists(st.floats(0, 1), min_size=1))
def test_one_source_is_worth_its_strongest_item(strengths):
    assert weigh(Force("one", True, strength) for strength in strengths) == (max(strengths), 0)


@given(FORCES)
def test_turning_all_evidence_round_negates_the_belief(forces):
    turned = weigh(force._replace(supports=not force.supports) for force in forces)
    assert turned == weigh(forces).negated
    assert turned.confidence == pytest.approx(1 - weigh(forces).confidence, abs=2e-4)


@given(st.floats(0, 1), DAYS, st.floats(0.01, 400))
def test_each_half_life_halves_strength(strength, age, half_life):
    later = truth.decayed(strength, age + timedelta(days=half_life), half_life)
    assert later == pytest.approx(truth.decayed(strength, age, half_life) / 2, rel=1e-6, abs=1e-12)
    assert truth.decayed(strength, -age, half_life) == strength


def test_a_conjunction_follows_belnaps_table():
    table = {a: [truth.conjunction(map(Standing.assumed, (a, b))).state for b in truth.STATES] for a in truth.STATES}
    assert table == {
        "true": ["true", "false", "both", "neither"],
        "false": ["false"] * 4,
        "both": ["both", "false", "both", "false"],
        "neither": ["neither", "false", "false", "neither"],
    }


@given(st.lists(st.floats(0, 6.28), min_size=1, max_size=30))
def test_clusters_are_disjoint_and_each_member_is_near_every_other(angles):
    vectors = np.array([[math.cos(angle), math.sin(angle)] for angle in angles])
    found = clusters(vectors)
    assert len({place for cluster in found for place in cluster}) == sum(map(len, found))
    assert all(len(cluster) >= 3 for cluster in found)
    assert all((vectors[cluster] @ vectors[cluster].T).min() >= RELATED - 1e-9 for cluster in found)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("The user likes cilantro", "The user doesn't like cilantro.", True),
        ("The build can run offline", "The build cannot run offline", True),
        ("The user has a car", "The user has no car", True),
        ("The user has a car", "The user does not have a car", True),
        ("She works at the bank", "She no longer works at the bank", True),
        ("The build passed", "The build did not pass", True),
        ("The user lived in Paris", "The user does not live in Paris", False),
        ("The user had a car", "The user has no car", False),
        ("He has hepatitis", "He does not have hepatitis A", False),
        ("The order has shipped", "The order has not shipped yet", True),
        ("All tests pass", "Not all tests pass", True),
        ("Some tests pass", "Some tests do not pass", False),
        ("The offset is -5", "The offset is not 5", False),
        ("Dogs chase cats", "Cats do not chase dogs", False),
        ("It is fast and cheap", "It is fast and not cheap", False),
        ("It is not ready", "It is never ready", False),
    ],
)
def test_what_is_a_plain_denial(a, b, expected):
    assert denies(a, b) == denies(b, a) == expected
