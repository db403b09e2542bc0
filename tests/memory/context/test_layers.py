import re

from hypothesis import given
from hypothesis import strategies as st

from memory.domain import short_forms
from memory.domain.passages import passages
from memory.domain.search_terms import terms
from memory.domain.token_count import count_tokens
from tests.cast import DEPLOY, R, contents

TOPICS = ["backups", "paging", "rollbacks", "certificates", "quotas", "firewalls"]
MANUAL = "# Operations manual\n\n" + "".join(
    f"## About {topic}\n\n" + "".join(f"Item {n} on {topic} is checked each week. " for n in range(80)) + "\n\n"
    for topic in TOPICS
)
MANUAL += "The spare xylophone is kept in the attic."
PIECES = ["# Title\n", "\n\n", "Use uv. ", "word " * 90, "队列端口错配" * 40, "。", "x" * 700, " ", "Mind the gap! "]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join).filter(str.strip)


@given(TEXTS, st.integers(3, 400), st.data())
def test_layers_keep_their_limits_and_only_quote(text, limit, data):
    focus = data.draw(st.sampled_from([None, *passages(text)]))
    for layer, most in [
        (short_forms.essence(text, limit, focus, terms("gap 端口")), limit),
        (short_forms.structure(text, focus), 8000),
    ]:
        assert 0 < len(layer) <= most
        assert all(part in text for part in re.split(r"[…\s]+", layer))


def test_a_long_cell_has_three_layers(owner, outsider):
    cell = owner.write(MANUAL)
    found = owner.get(f"cells/{cell['id']}/layers")
    assert found["essence"].startswith("# Operations manual")
    assert len(found["essence"]) <= 400 < len(found["structure"]) <= 8000
    assert re.findall(r"## About (\w+)", found["structure"]) == TOPICS
    assert found["source"] == MANUAL
    outsider.get(f"cells/{cell['id']}/layers", 404)


def test_a_best_hit_over_the_budget_gives_its_essence_and_then_smaller_hits(owner):
    owner.write(MANUAL + " That xylophone, the spare one in the attic, needs tuning.")
    owner.write("A xylophone is loud")
    for budget in (30, 120):
        hits = owner.post("recall", query="spare xylophone attic", budget=budget)["results"]
        assert [hit["layer"] for hit in hits] == ["essence", "source"]
        assert "xylophone" in hits[0]["content"]


def test_a_budget_is_never_exceeded_and_never_leaves_the_reply_empty(owner):
    owner.write_all([MANUAL, "备份" * 900 + " backups", "Backups run nightly"])
    reached = set()
    for budget in (1, 2, 7, 40, 300, 1000, 3000, 9000):
        hits = owner.post("recall", query="backups", budget=budget)["results"]
        assert 0 < sum(map(count_tokens, contents(hits))) <= budget
        context = owner.post("context", text="backups", budget=budget)
        assert context["tokens"] <= budget
        assert context["memories"] or budget < 60
        reached |= {hit["layer"] for hit in hits}
    assert reached == {"essence", "structure", "source"}


def test_essences_load_first_and_priority_decides_which_grows(owner):
    texts = {name: f"The {name} backups plan. " + f"Backups of {name} data matter. " * 60 for name in ("low", "high")}
    owner.write(texts["low"], priority="low", cell_type="decision")
    owner.write(texts["high"], priority="high")
    memories = owner.post("context", text="low backups", budget=650)["memories"]
    assert [(memory["priority"], memory["layer"] == "source") for memory in memories] == [
        ("low", False),
        ("high", True),
    ]


def test_a_rule_is_never_shortened(rule, owner):
    assert owner.recalled("rm -rf", budget=2) == [R] == owner.rules(tags=DEPLOY, budget=2)


def test_a_run_of_blank_lines_is_one_gap():
    assert passages("Start" + "\n" * 99_000 + "End") == [(0, 5), (99_005, 99_008)]
