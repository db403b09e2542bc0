import uuid

import pytest
from django.utils import timezone

from tests.cast import Caller, contents

SECRET = "The vault code is tangerine"


def sees(caller, **options):
    """What every kind of read shows, which must agree."""
    listed = caller.listed(**options)
    assert caller.recalled("vault code tangerine", **options) == listed
    assert contents(caller.post("context", text="vault code tangerine", **options)["memories"]) == listed
    assert caller.listed(as_of=timezone.now().isoformat(), **options) == listed
    return listed


@pytest.mark.parametrize(
    ("visibility", "readers"), [("private", [1, 0, 0, 1]), ("restricted", [1, 1, 0, 1]), ("shared", [1, 1, 1, 1])]
)
def test_who_reads_what(owner, teammate, outsider, viewer, visibility, readers):
    owner.write(SECRET, visibility=visibility, tags={"audience": ["Teammate"]})
    assert [len(sees(caller)) for caller in (owner, teammate, outsider, viewer)] == readers


def test_hidden_and_missing_look_the_same(owner, outsider):
    hidden, missing = owner.write(SECRET), {"id": uuid.uuid4(), "version": 1}

    def answers(cell):
        return [
            outsider.read(cell, 404),
            outsider.edit(cell, 404, content="x"),
            outsider.delete(cell, 404),
            outsider.propose(cell, 404, content="x"),
            outsider.get(f"cells/{cell['id']}/versions", 404),
        ]

    assert answers(hidden) == answers(missing)


def test_scores_do_not_depend_on_what_others_have_stored(owner, outsider):
    outsider.write_all(["The vault is in the cellar", "Lunch is at noon"])
    before = outsider.post("recall", query="vault")
    assert before["results"]
    owner.write_all([f"Vault {number} is empty" for number in range(20)])
    assert outsider.post("recall", query="vault") == before


def test_editors_write_but_only_the_owner_changes_access(owner, teammate, outsider):
    cell = owner.write(SECRET, visibility="shared", tags={"editors": ["teammate"]})
    outsider.edit(cell, 403, content="Changed")
    teammate.edit(cell, 403, visibility="private")
    teammate.edit(cell, 403, tags={"editors": ["teammate", "outsider"]})
    assert teammate.edit(cell, content="Changed")["owner"] == "owner"


def test_a_viewer_writes_nothing(viewer, rule):
    viewer.write("A note", 403)
    viewer.edit(rule, 403, content="Changed")
    viewer.propose(rule, 403, content="Changed")
    viewer.delete(rule, 403)


def test_versions_from_before_a_cell_was_shared_stay_private(owner, teammate):
    cell = owner.write(SECRET)
    then = timezone.now().isoformat()
    owner.edit(cell, content="The vault has a code", visibility="shared")
    assert contents(teammate.versions(cell)) == ["The vault has a code"]
    assert teammate.listed(as_of=then) == []
    assert owner.listed(as_of=then) == [SECRET]


@pytest.mark.parametrize("withdraw", ["delete", "make private"])
def test_the_past_is_read_under_todays_access(owner, teammate, viewer, withdraw):
    cell = owner.write(SECRET, visibility="shared")
    then = timezone.now().isoformat()
    owner.delete(cell) if withdraw == "delete" else owner.edit(cell, visibility="private")
    assert teammate.listed(as_of=then) == []
    assert viewer.listed(as_of=then) == [SECRET]


def test_a_limited_key_reads_its_projects_and_cells_with_none(reviewer):
    for tags in ({"project": ["a"]}, {"project": ["b"], "proj": ["a"]}, {}):
        reviewer.write(f"{SECRET} {sorted(tags)}", tags=tags)
    assert sorted(Caller.agent("limited", projects=["A"]).listed()) == [f"{SECRET} ['project']", f"{SECRET} []"]


def test_similar_agent_ids_are_separate_namespaces(backend):
    names = ["a_b", "a-b", "a_b2", "a/b", None]
    for name in names:
        backend.write(f"{SECRET} {name}", agent_id=name)
    for name in names:
        assert sees(backend, **{"agent_id": name} if name else {}) == [f"{SECRET} {name}"]


def test_an_agent_cannot_list_what_is_not_active(owner):
    owner.rule()
    owner.delete(owner.write(SECRET))
    assert [owner.listed(status=status) for status in ("held", "deleted", "all")] == [[], [], []]
