from hypothesis import given
from hypothesis import strategies as st

from governance.diffs import marked, word_diff

TEXT = st.text(st.sampled_from("ab 端口\n."))


@given(TEXT, TEXT)
def test_a_diff_holds_both_texts_exactly(old, new):
    runs = word_diff(old, new)
    assert "".join(run.text for run in runs if run.kind != "added") == old
    assert "".join(run.text for run in runs if run.kind != "removed") == new


@given(TEXT, st.lists(st.tuples(st.integers(0, 20), st.integers(0, 9))))
def test_marking_loses_no_text(text, spans):
    assert "".join(run.text for run in marked(text, [(start, start + length) for start, length in spans])) == text


def test_only_the_changed_word_of_a_long_text_differs():
    filler = "the same words again " * 2500
    runs = word_diff(f"{filler}old {filler}", f"{filler}new {filler}")
    assert [run for run in runs if run.kind != "same"] == [("removed", "old"), ("added", "new")]
