from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.rules.path_overlap import may_overlap
from openmemo.rules.globs import matches

GLOBS = st.lists(st.sampled_from(["a", "b", "*", "**", "*.py", "*.go", "x.py", "{a,b}"]), min_size=1, max_size=3)
FILES = list(map("".join, product(["", "a/", "b/"], ["", "a/", "b/"], ["x.py", "x.go"])))


@pytest.mark.parametrize(("a", "b"), [("go/**", "py/**"), ("*.go", "*.py"), ("src/a/**", "src/b/*.ts")])
def test_globs_that_share_no_file_are_told_apart(a, b):
    assert not may_overlap((a,), (b,))


@given(GLOBS.map("/".join), GLOBS.map("/".join))
def test_globs_that_share_a_file_overlap(a, b):
    assert may_overlap((a,), (b,)) or not any(matches([a], [file]) and matches([b], [file]) for file in FILES)
