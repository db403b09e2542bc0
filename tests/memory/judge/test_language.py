import pytest

from memory.judge.cache import profiles_of
from tests.cast import R

FOREIGN = [
    "禁止在生产环境删除数据",
    "Никогда не удаляй резервные копии",
    "Niemals am Freitag deployen",
    "Ne jamais supprimer les sauvegardes",
    "Nunca borres las copias de seguridad",
    "Älä koskaan poista varmuuskopioita",
]
ENGLISH = [
    R,
    "Use uv",
    "kubectl apply needs --dry-run",
    "Sign commits",
    "Greet Chinese users with “你好，欢迎光临”",
    "Meet in Los Angeles",
    "Prefer pnpm, vitest and eslint",
]


def test_languages_are_told_apart(store):
    assert [text for text in FOREIGN + ENGLISH if profiles_of([text])[0].unreadable] == FOREIGN


@pytest.mark.parametrize("order", [1, -1])
def test_a_rule_that_cannot_be_read_is_held_on_overlap_and_says_so(reviewer, order):
    first, second = [R, FOREIGN[0]][::order]
    assert reviewer.rule(first, {"project": ["a"]})["outcome"] == "created"
    assert reviewer.rule(second, {"project": ["b"]})["outcome"] == "created"
    held = reviewer.rule(second, {"project": ["a"]})
    assert "reads only English" in reviewer.review(held)["summary"]
    assert "OPENMEMO_MULTILINGUAL=on" in reviewer.review(held)["summary"]
    reply = reviewer.post("compare", a=first, b=second)
    assert (reply["judged"], reply["score"]) == (False, 0)
