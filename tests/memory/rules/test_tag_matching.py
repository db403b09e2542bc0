"""Properties of the pure tag logic."""

from hypothesis import given
from hypothesis import strategies as st

from governance.tags import scope_keys
from memory.domain.scopes import covers
from memory.domain.state import CellState
from memory.rules.delivery import compatible_with_tags, could_apply
from openmemo.rules.detection import Cue, Detector
from openmemo.rules.matching import Situation, applies

RESTRICTIONS = st.frozensets(st.sampled_from(["project:a", "project:b", "agent:a", "agent:b", "init:a"]))
TRIGGERS = st.frozensets(st.sampled_from(["skill:a", "skill:b", "domain:a", "person:a"]))
FILES = st.frozensets(st.sampled_from(["a.py", "infra/a.tf", "b.md"]))
RULES = st.builds(
    lambda restrictions, triggers, paths: CellState("x", tags=tuple(restrictions | triggers), paths=tuple(paths)),
    RESTRICTIONS,
    TRIGGERS,
    st.frozensets(st.sampled_from(["*.py", "infra/**"])),
)
SITUATIONS = st.builds(lambda a, b, files: Situation(a | b, files), RESTRICTIONS, TRIGGERS, FILES)


def passes(condition, rule):
    """Evaluate a filter that is made of `scope__overlap` lookups, as PostgreSQL would."""
    keys = set(scope_keys(rule.tags, has_paths=bool(rule.paths)))
    return all(
        keys & set(child[1]) if isinstance(child, tuple) else passes(child, rule) for child in condition.children
    )


@given(RULES, SITUATIONS, TRIGGERS, FILES)
def test_more_triggers_and_files_never_remove_a_rule(rule, situation, triggers, files):
    assert applies(rule, Situation(situation.tags | triggers, situation.files | files)) >= applies(rule, situation)


@given(RULES, SITUATIONS)
def test_the_index_never_loses_a_rule_that_applies(rule, situation):
    assert passes(could_apply(situation), rule) >= applies(rule, situation)
    if not rule.paths:
        assert passes(could_apply(situation), rule) == applies(rule, situation)


@given(RULES, RULES, SITUATIONS)
def test_a_rule_that_covers_another_applies_wherever_that_one_does(new, old, situation):
    assert covers(old, old)
    assert applies(new, situation) >= (covers(new, old) and applies(old, situation))


@given(RULES, RULES)
def test_overlap_is_symmetric(a, b):
    assert passes(compatible_with_tags(a.tags), b) == passes(compatible_with_tags(b.tags), a)


@given(st.text(), st.text())
def test_detection_survives_any_text_around_the_word(before, after):
    detector = Detector([Cue("skill:deploy", ["roll out"])])
    assert detector.detect(f"{before} Rolling out {after}", []) == {"skill:deploy"}
