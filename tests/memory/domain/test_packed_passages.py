import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memory.domain.packed_passages import PackedPassages

TERM = st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3)


def packed(terms, vectors):
    rows = range(len(terms))
    arrays = [np.array(own, np.int64) for own in terms]
    made = PackedPassages.of(rows, [0] * len(rows), [0] * len(rows), arrays, vectors.astype(np.float32))
    return PackedPassages.from_bytes(made.to_bytes())


@given(st.lists(st.lists(TERM, max_size=8), min_size=1, max_size=12), st.lists(TERM, max_size=5))
def test_postings_are_exactly_the_passages_with_each_term(terms, wanted):
    postings = packed(terms, np.empty((len(terms), 0))).postings(np.array(wanted, np.int64))
    found = {(place, row): count for place, rows, counts in postings for row, count in zip(rows, counts, strict=True)}
    assert found == {
        (place, row): own.count(term)
        for place, term in enumerate(wanted)
        for row, own in enumerate(terms)
        if term in own
    }


def test_signs_keep_the_nearest_vectors_near_the_top_though_all_lean_one_way():
    chance = np.random.default_rng(1)
    vectors = chance.normal(size=(3000, 100)) + 3 * chance.normal(size=100)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors[7] = 0
    passages = packed([[]] * len(vectors), vectors)
    for row in range(10, 30):
        query = (vectors[row] + 0.03 * chance.normal(size=100)).astype(np.float32)
        rough, closer = passages.rough_cosines(query), passages.cosines(query, np.arange(len(vectors)))
        assert np.isnan(rough[7])
        assert (rough > rough[row]).sum() < 30
        assert np.nanargmax(closer) == row
        assert np.nanmean(np.abs(closer - vectors @ query)) < 0.02
